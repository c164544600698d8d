"""Reading the IPv4 packets of a pcap or pcapng file."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from degenbench import FormatError

_LARGEST_RECORD = 16 << 20
_SECTION = b"\x0a\x0d\x0d\x0a"
# The byte order and the length of a tick, by a classic file's first bytes.
_CLASSIC = {
    b"\xd4\xc3\xb2\xa1": ("<", 1e-6),
    b"\xa1\xb2\xc3\xd4": (">", 1e-6),
    b"\x4d\x3c\xb2\xa1": ("<", 1e-9),
    b"\xa1\xb2\x3c\x4d": (">", 1e-9),
}
_BYTE_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
_INTERFACE, _SIMPLE_PACKET, _ENHANCED_PACKET = 1, 3, 6
_RESOLUTION_OPTION = 9
# By link type: where the EtherType lies, if there is one, and the length of the header.
_HEADERS: dict[int, tuple[int | None, int]] = {
    0: (None, 4),  # BSD loopback
    1: (12, 14),  # Ethernet
    12: (None, 0),  # raw IP, as old files number it
    101: (None, 0),  # raw IP
    108: (None, 4),  # OpenBSD loopback
    113: (14, 16),  # Linux cooked
    228: (None, 0),  # raw IPv4
    276: (0, 20),  # Linux cooked, version 2
}
_IPV4, _VLAN_TAGS = b"\x08\x00", (b"\x81\x00", b"\x88\xa8")


class Frame(NamedTuple):
    """One record. `ip` is as much of its IPv4 packet as was kept, and empty for anything else."""

    seconds: float
    ip: bytes
    length: int
    """Of that packet on the wire."""


def read_frames(file: BinaryIO) -> Iterator[Frame]:
    """Every whole record. A last one that is cut short, as by a running capture, is left out."""
    magic = file.read(4)
    if magic in _CLASSIC:
        return _classic(file, *_CLASSIC[magic])
    if magic == _SECTION:
        return _blocks(file)
    if magic.startswith(b"\x1f\x8b"):
        raise FormatError("it is compressed; unpack it with gunzip", 0)
    raise FormatError("it is not a pcap or pcapng file" if magic else "it is empty", 0)


def _classic(file: BinaryIO, order: str, tick: float) -> Iterator[Frame]:
    if len(header := file.read(20)) < 20:
        raise FormatError("it ends within its header", 4 + len(header))
    link = struct.unpack_from(f"{order}I", header, 16)[0] & 0xFFFF
    offset = 24
    while len(head := file.read(16)) == 16:
        seconds, ticks, kept, length = struct.unpack(f"{order}4I", head)
        if kept > _LARGEST_RECORD:
            raise FormatError(f"a packet claims to have {kept:,} bytes", offset)
        if len(data := file.read(kept)) < kept:
            return
        yield _frame(link, seconds + ticks * tick, data, length, offset)
        offset += 16 + kept


def _blocks(file: BinaryIO) -> Iterator[Frame]:
    interfaces: list[tuple[int, float]] = []
    order, offset, head = "<", 0, _SECTION + file.read(8)
    while len(head) == 12:
        if head.startswith(_SECTION):
            if head[8:] not in _BYTE_ORDERS:
                raise FormatError("a section has no byte-order mark", offset + 8)
            order, interfaces = _BYTE_ORDERS[head[8:]], []
        kind, size = struct.unpack_from(f"{order}2I", head)
        if size % 4 or not 12 <= size <= _LARGEST_RECORD:
            raise FormatError(f"a block claims to have {size:,} bytes", offset + 4)
        if len(block := head + file.read(size - 12)) < size:
            return
        if block[-4:] != block[4:8]:
            raise FormatError("the two lengths of a block differ", offset + size - 4)
        try:
            if kind == _INTERFACE:
                interfaces.append(_interface(block[8:-4], order))
            elif kind == _ENHANCED_PACKET:
                index, high, low, kept, length = struct.unpack_from(f"{order}5I", block, 8)
                link, tick = interfaces[index]
                yield _frame(link, (high << 32 | low) * tick, block[28:-4][:kept], length, offset)
            elif kind == _SIMPLE_PACKET:
                (length,) = struct.unpack_from(f"{order}I", block, 8)
                yield _frame(interfaces[0][0], 0, block[12:-4][:length], length, offset)
        except (struct.error, IndexError) as error:
            raise FormatError("a block is too short, or names no interface", offset) from error
        offset, head = offset + size, file.read(12)


def _interface(body: bytes, order: str) -> tuple[int, float]:
    """The link type and the length of a tick."""
    (link,) = struct.unpack_from(f"{order}H", body)
    place, tick = 8, 1e-6
    while place + 4 < len(body):
        code, size = struct.unpack_from(f"{order}2H", body, place)
        if code == _RESOLUTION_OPTION:
            is_binary, exponent = divmod(body[place + 4], 128)
            tick = (2.0 if is_binary else 10.0) ** -exponent
        place += 4 + size + -size % 4
    return link, tick


def _frame(link: int, seconds: float, data: bytes, length: int, offset: int) -> Frame:
    if link not in _HEADERS:
        known = "Ethernet, Linux cooked, loopback and raw IP"
        raise FormatError(f"it has the link type {link}, and we read only {known}", offset)
    at, start = _HEADERS[link]
    ether_type = _IPV4 if at is None else data[at : at + 2]
    while ether_type in _VLAN_TAGS:
        ether_type, start = data[start + 2 : start + 4], start + 4
    is_ipv4 = ether_type == _IPV4 and len(data) >= start + 20 and data[start] >> 4 == 4
    return Frame(seconds, data[start:] if is_ipv4 else b"", length - start)
