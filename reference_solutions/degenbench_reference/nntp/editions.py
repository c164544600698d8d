"""Rebuilding the edition that a notice announces, from as few articles as will do."""

from collections.abc import Iterator
from pathlib import Path

from degenbench import DegenbenchError
from degenbench.kit import scratch_folder
from degenbench_reference.nntp import par2
from degenbench_reference.nntp.assembly import Joined
from degenbench_reference.nntp.find import PostedFile, files_among
from degenbench_reference.nntp.notices import Author, Notice, Post
from degenbench_reference.nntp.payload import read_payload
from degenbench_reference.nntp.reader import Reader, Summary
from degenbench_reference.nntp.slices import Slices, recovery_blocks

_HOUR = 3600


def rebuild(reader: Reader, author: Author, notice: Notice, size: int) -> bytes:
    """The data, then recovery blocks while they are short, and last other people's copies."""
    own, others = _uploads(reader, author, notice)
    index_file, blocks_file, *_ = own
    if notice.base:
        own, others = _uploads(reader, author, notice.base)
    index = b"".join(data for _, data in _pieces(reader, index_file))
    slices, volume, have = Slices.of(index), bytearray(size), bytearray(size)
    for offset, data in _pieces(reader, own[-1]):
        volume[offset : offset + len(data)] = data
        have[offset : offset + len(data)] = b"\1" * len(data)
    blocks, more = b"", _pieces(reader, blocks_file)

    def is_short() -> bool:
        return slices.damaged(volume) > recovery_blocks(blocks)

    while is_short() and (piece := next(more, None)):
        blocks += piece[1]
    for copy in reversed(others):
        if is_short() and _bulk(copy) >= size:
            for _ in _fill_holes(reader, copy, volume, have):
                if not is_short():
                    break
    with scratch_folder() as scratch:
        return _repaired(volume, index + blocks, slices.damaged(volume), scratch)


def _uploads(
    reader: Reader, author: Author, notice: Notice
) -> tuple[list[PostedFile], list[PostedFile]]:
    """The author's files and the others under the same poster, each from small to large."""
    time = notice.post.arrived
    own, others = list[PostedFile](), list[PostedFile]()
    found = files_among(reader.between(notice.group, time - _HOUR, time), notice.poster)
    for file in sorted(found, key=_bulk):
        head = reader.retrieve("HEAD", file.first.message_id)
        (own if head and author.sent_alike(Post.of(head), notice.post) else others).append(file)
    if len(own) < 2:
        raise DegenbenchError(f"the upload of volume {notice.volume} is not in {notice.group}")
    return own, others


def _bulk(file: PostedFile) -> int:
    return file.total * max(part.size for _, part in file.parts)


def _piece(reader: Reader, part: Summary) -> tuple[int, bytes]:
    found = reader.retrieve("ARTICLE", part.message_id)
    article = found and read_payload(b"220\r\n" + found.block, sha256=False)
    if not article or not article.yenc:
        raise DegenbenchError(f"{part.message_id} is listed, but no spool has its yEnc data")
    return article.yenc.offset, article.data


def _pieces(reader: Reader, file: PostedFile) -> Iterator[tuple[int, bytes]]:
    return (_piece(reader, part) for _, part in sorted(file.parts, key=lambda pair: pair[0]))


def _fill_holes(
    reader: Reader, copy: PostedFile, volume: bytearray, have: bytearray
) -> Iterator[None]:
    """Take from a near copy only what is missing, and pause after each of its parts."""
    parts, step = dict(copy.parts), -(-len(volume) // copy.total)
    while (hole := have.find(0)) >= 0 and (number := hole // step + 1) in parts:
        offset, data = _piece(reader, parts.pop(number))
        # The first guess at the size of its parts may have been too small.
        step = offset // (number - 1) if number > 1 else len(data)
        for at, byte in enumerate(data[: len(volume) - offset], start=offset):
            if not have[at]:
                volume[at], have[at] = byte, 1
        yield


def _repaired(volume: bytearray, recovery: bytes, damaged: int, scratch: Path) -> bytes:
    if not damaged:
        return bytes(volume)
    par2.PAR2.require()
    faults = [f"{damaged} slices are damaged"]
    data = Joined(scratch / "volume", "volume", faults, stated_size=len(volume))
    packets = Joined(scratch / "set.par2", "set.par2")
    data.path.write_bytes(volume)
    packets.path.write_bytes(recovery)
    par2.repair([data, packets], scratch)
    if data.faults:
        raise DegenbenchError("; ".join(data.faults))
    return data.path.read_bytes()
