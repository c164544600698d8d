"""A TAR in volumes that fit together in any order, as far as its headers can tell.

Each cut falls equally far from the end of a gzip file, whose CRC alone shows what follows.
"""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import xor

from degenbench.kit import Stream
from degenbench_kits.archive.generate.layers import Layer
from degenbench_kits.archive.generate.writers import Member, pack

_BLOCK = 512


def volume_set(
    layer: Layer, count: int, stale: int, *, loses_one: bool
) -> tuple[list[bytes], dict[str, bytes]]:
    """The volumes that are delivered, the parity among them, and the readings."""
    stream = layer.stream
    lost, *outdated = stream.sample(range(1, count - 1), 1 + stale)
    tail, opening = stream.between(600, 3000), stream.between(2000, 4000)
    # What an outdated volume gets wrong, parity carries into the lost one at the same offsets.
    # There it meets a CRC.
    firsts = [
        _log(layer, opening) if number == lost else _table(layer, opening)
        for number in range(count)
    ]
    shares = [[layer.keep(first), layer.keep(layer.file())] for first in firsts]
    shares[0][:0] = layer.folders
    for number, group in enumerate(stream.shuffled(layer.groups)):
        shares[(lost + number) % count] += group
    parts = [pack("tar", share)[: -2 * _BLOCK] for share in shares]
    size = max(map(len, parts)) + _BLOCK * stream.between(12, 24)
    tar = b""
    for number, part in enumerate(parts[:-1], start=1):
        room = number * size - len(tar) - len(part) - _BLOCK
        tar += part + pack("tar", [layer.keep(_log(layer, room + tail))])[: -2 * _BLOCK]
    tar = (tar + parts[-1]).ljust(count * size, b"\0")
    volumes = [tar[start : start + size] for start in range(0, len(tar), size)]

    parity, earlier = _xor(volumes), list(volumes)
    # No two differ in the same place, where the differences could cancel.
    places = stream.sample(range(40, opening - 40, 33), 3 * stale)
    for index, number in enumerate(outdated):
        data = firsts[number].data
        earlier[number] = volumes[number].replace(data, _altered(data, places[index::stale]))
    delivered = [volume for number, volume in enumerate(volumes) if number != lost or not loses_one]
    delivered += [parity, *(earlier[number] for number in outdated)]

    swapped = [volumes[0], volumes[2], volumes[1], *volumes[3:]]
    readings = {"right": tar, "volumes_joined_by_headers": b"".join(swapped)}
    if loses_one:
        readings["parity_unused"] = b"".join(volumes[:lost] + volumes[lost + 1 :])
        earlier[lost] = _xor([parity, *earlier[:lost], *earlier[lost + 1 :]])
    if stale:
        readings["outdated_volume_used"] = b"".join(earlier)
    return stream.shuffled(delivered), readings


def _xor(volumes: Sequence[bytes]) -> bytes:
    return reduce(xor, map(int.from_bytes, volumes)).to_bytes(len(volumes[0]))


def _altered(data: bytes, places: Sequence[int]) -> bytes:
    altered = bytearray(data)
    for place in places:
        altered[place] = ord("7" if altered[place] == ord("3") else "3")
    return bytes(altered)


def _rows(stream: Stream, size: int) -> bytes:
    digits = stream.token(size)
    return "\n".join(digits[at : at + 32] for at in range(0, size, 32)).encode()[:size]


def _table(layer: Layer, size: int) -> Member:
    return layer.file(f"counts-{layer.stream.token(10)}.txt", _rows(layer.stream, size))


def _log(layer: Layer, size: int) -> Member:
    """A gzip file of exactly this size, in stored blocks (RFC 1951, 3.2.4)."""
    blocks = size // 60_000 + 1
    text, data = _rows(layer.stream, size - 18 - 5 * blocks), b"\x1f\x8b\x08\0\0\0\0\0\0\3"
    for number in range(blocks):
        block = text[number * 60_000 : (number + 1) * 60_000]
        data += struct.pack("<?HH", number == blocks - 1, len(block), len(block) ^ 0xFFFF) + block
    data += struct.pack("<II", zlib.crc32(text), len(text))
    return replace(layer.file(data=data), name=f"trace-{layer.stream.token(10)}.log.gz")
