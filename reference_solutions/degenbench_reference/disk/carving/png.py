"""PNG files. Each chunk's CRC says whether its pieces belong together."""

import zlib

from degenbench_reference.disk.carving.sectors import SECTOR, Data, after

SIGNATURE = b"\x89PNG\r\n\x1a\n"

_LONGEST_CHUNK = 64 << 20
_MOST_BYTES_TRIED = 1 << 31
_PIECE = 1 << 20


def join(image: Data, start: int) -> bytes | None:
    """The file that begins there, if no chunk of it is broken more than once."""
    chunks, offset = [SIGNATURE], start + len(SIGNATURE)
    while chunks[-1][4:8] != b"IEND":
        if not (found := _next_chunk(image, offset)):
            return None
        chunks.append(found[0])
        offset = found[1]
    return b"".join(chunks) if _is_one_picture(chunks) else None


def _next_chunk(image: Data, offset: int) -> tuple[bytes, int] | None:
    """The chunk, and the offset of its end."""
    if found := _chunk(image, b"", offset):
        return found
    head = image[offset : offset + 8]
    size = 12 + int.from_bytes(head[:4], "big") if head[4:].isalpha() else 8
    cuts = range(offset + -offset % SECTOR, offset + min(size, _LONGEST_CHUNK), SECTOR)
    # A cut before the data fits any picture's chunk of that length, so it is the last resort.
    proving, other = [at for at in cuts if at > offset + 8], [at for at in cuts if at <= offset + 8]
    return _across(image, offset, size, proving) or _across(image, offset, size, other)


def _across(image: Data, offset: int, size: int, cuts: list[int]) -> tuple[bytes, int] | None:
    """Near jumps first, for every cut, since most fragments lie close together."""
    for tried, jumps in enumerate(zip(*(after(image, cut) for cut in cuts), strict=False)):
        if tried * len(cuts) * max(size, SECTOR) > _MOST_BYTES_TRIED:
            break
        for cut, jump in zip(cuts, jumps, strict=True):
            if found := _chunk(image, image[offset:cut], jump):
                return found
    return None


def _chunk(image: Data, first: bytes, rest: int) -> tuple[bytes, int] | None:
    """If `first` and what lies at `rest` make a sound one."""
    head = first[:8] + image[rest : rest + max(0, 8 - len(first))]
    size = 12 + int.from_bytes(head[:4], "big")
    if not head[4:].isalpha() or not len(first) < size <= _LONGEST_CHUNK:
        return None
    chunk = first + image[rest : (end := rest + size - len(first))]
    is_sound = len(chunk) == size and zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:], "big")
    return (chunk, end) if is_sound else None


def _is_one_picture(chunks: list[bytes]) -> bool:
    """Where a fragment ends with a chunk, only the pixels' checksum ties it to the next."""
    stream = zlib.decompressobj()
    try:
        for data in (chunk[8:-4] for chunk in chunks if chunk[4:8] == b"IDAT"):
            stream.decompress(data, _PIECE)
            while stream.unconsumed_tail:
                stream.decompress(stream.unconsumed_tail, _PIECE)
        stream.flush()
    except zlib.error:
        return False
    return stream.eof
