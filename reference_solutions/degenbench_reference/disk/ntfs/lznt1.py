"""LZNT1, in which NTFS compresses files."""

_CHUNK = 4096
_IS_COMPRESSED = 0x8000


def decompress(stored: bytes, size: int) -> bytes:
    """One compression unit of `size` bytes. Raises ValueError if it is damaged."""
    unit, at = bytearray(), 0
    while len(unit) < size and (header := int.from_bytes(stored[at : at + 2], "little")):
        start, at = at + 2, at + 3 + (header & 0xFFF)
        if at > len(stored):
            raise ValueError("a chunk is cut short")
        chunk = _expand(stored[start:at]) if header & _IS_COMPRESSED else stored[start:at]
        unit += chunk.ljust(_CHUNK, b"\0")
    if not unit:
        raise ValueError("there is no chunk")
    return bytes(unit[:size].ljust(size, b"\0"))


def _expand(stored: bytes) -> bytes:
    out, at, end = bytearray(), 0, len(stored)
    while at < end:
        flags, at = stored[at] | 0x100, at + 1
        while flags > 1 and at < end:
            if not flags & 1:
                literals = (flags & -flags).bit_length() - 1
                out += stored[at : at + literals]
                flags, at = flags >> literals, at + literals
                continue
            # The further into the chunk, the more of a token's bits say how far back to go.
            token = int.from_bytes(stored[at : at + 2], "little")
            length_bits = min(12, 16 - (len(out) - 1).bit_length())
            back, length = (token >> length_bits) + 1, (token & (1 << length_bits) - 1) + 3
            if back > len(out) or len(out) + length > _CHUNK:
                raise ValueError("a match leaves its chunk")
            source = out[len(out) - back : len(out) - back + length]
            out += source if length <= back else (source * (length // back + 1))[:length]
            flags, at = flags >> 1, at + 2
    if len(out) > _CHUNK:
        raise ValueError("a chunk is too long")
    return bytes(out)
