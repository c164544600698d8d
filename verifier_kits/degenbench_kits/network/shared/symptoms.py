"""What the packets of a capture show about a path: lookups, failed connections and resent data."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from socket import inet_ntoa
from typing import BinaryIO, Literal

from degenbench_kits.network.shared.pcap import Frame, read_frames

SymptomKind = Literal["query", "answer", "unanswered", "refused", "resent", "too_big"]

_ICMP, _TCP, _UDP = 1, 6, 17
_SYN, _RST, _ACK = 2, 4, 16
_UNREACHABLE, _TIME_EXCEEDED, _FRAGMENTATION_NEEDED = 3, 11, 4
_DNS_PORT, _DNS_A = 53, 1
# Below TCP's shortest timeout, and far above the gap between two sightings of one forwarded packet.
_SHORTEST_WAIT = 0.15

_Segment = tuple[str, str, int, int, int]
"""Source, destination, their ports, and the sequence number."""


@dataclass(frozen=True)
class Symptom:
    """One observation, with the number of the first frame that completes it, counted from 1."""

    kind: SymptomKind
    source: str
    destination: str
    ports: tuple[int, int]
    frame: int
    name: str | None = None
    """For a `query` and an `answer`, what was asked for."""
    address: str | None = None
    """For an `answer`, one address in it."""
    size: int | None = None
    """For `resent`, the smaller of the two IP packets; for `too_big`, the MTU that was named."""
    identifier: int = 0
    """The sequence number of the TCP segment, or the ID of the DNS message."""


@dataclass(frozen=True)
class Capture:
    """What a capture file holds."""

    frames: int
    ipv4_packets: int
    symptoms: tuple[Symptom, ...]


def examine(file: BinaryIO) -> Capture:
    """Read a capture. Raises `FormatError` if it is none."""
    watcher = Watcher()
    found: dict[tuple[object, ...], Symptom] = {}
    ipv4_packets = 0
    for frame in read_frames(file):
        ipv4_packets += bool(frame.ip)
        for each in watcher.watch(frame):
            ends = each.source, each.destination, each.ports
            found.setdefault((each.kind, ends, each.name, each.address, each.size), each)
    return Capture(watcher.number, ipv4_packets, tuple(found.values()))


class Watcher:
    """Follows the frames of one capture, in their order."""

    def __init__(self) -> None:
        self.number = 0
        self._dialled: dict[_Segment, float] = {}
        self._sent: dict[_Segment, tuple[float, int]] = {}

    @property
    def remembered(self) -> int:
        """How many segments it keeps in memory."""
        return len(self._dialled) + len(self._sent)

    def watch(self, frame: Frame) -> Iterator[Symptom]:
        """The symptoms that the next frame completes."""
        self.number += 1
        # A packet that was cut short or is malformed shows only what came before that point.
        with suppress(struct.error, IndexError):
            yield from self._ip(frame)

    def _ip(self, frame: Frame) -> Iterator[Symptom]:
        size, fragment, _, protocol = struct.unpack_from(">H2xHBB", frame.ip, 2)
        # With segmentation offload, the length may be left for the card to fill in.
        size = size or frame.length
        if fragment & 0x1FFF:
            return
        source, destination, body = _opened(frame.ip[:size])
        if protocol == _TCP:
            yield from self._tcp(frame, size)
        elif protocol == _ICMP and body[0] in (_UNREACHABLE, _TIME_EXCEEDED) and body[17] == _TCP:
            segment = _segment(body[8:])
            if (body[0], body[1]) == (_UNREACHABLE, _FRAGMENTATION_NEEDED):
                yield self._about("too_big", segment, int.from_bytes(body[6:8], "big"))
            elif segment in self._dialled:
                yield self._about("refused", segment)
        elif protocol == _UDP and _DNS_PORT in (ports := struct.unpack_from(">2H", body)):
            for kind, name, address in _dns(body[8:]):
                ends, number = (source, destination, ports), int.from_bytes(body[8:10], "big")
                yield Symptom(kind, *ends, self.number, name, address, identifier=number)

    def _tcp(self, frame: Frame, size: int) -> Iterator[Symptom]:
        segment, ip_header = _segment(frame.ip), (frame.ip[0] & 15) * 4
        acknowledged, words, flags = struct.unpack_from(">IBB", frame.ip, ip_header + 8)
        if flags & (_SYN | _ACK) == _SYN:
            if frame.seconds - self._dialled.setdefault(segment, frame.seconds) >= _SHORTEST_WAIT:
                yield self._about("unanswered", segment)
        elif flags & _RST:
            server, client, port, own_port, _ = segment
            syn = client, server, own_port, port, (acknowledged - 1) % 2**32
            if syn in self._dialled:
                yield self._about("refused", syn)
        elif flags & _ACK and not flags & _SYN:
            # Once a connection stands, a reset no longer refuses it.
            self._dialled.pop((*segment[:4], (segment[4] - 1) % 2**32), None)
            # One byte is a probe of a closed window or of an idle connection.
            if size - ip_header - (words >> 4) * 4 > 1:
                then, earlier = self._sent.setdefault(segment, (frame.seconds, size))
                if frame.seconds - then >= _SHORTEST_WAIT:
                    yield self._about("resent", segment, min(size, earlier))

    def _about(self, kind: SymptomKind, segment: _Segment, size: int | None = None) -> Symptom:
        ends = segment[0], segment[1], segment[2:4]
        return Symptom(kind, *ends, self.number, size=size, identifier=segment[4])


def _opened(packet: bytes) -> tuple[str, str, bytes]:
    source, destination = struct.unpack_from("4s4s", packet, 12)
    return inet_ntoa(source), inet_ntoa(destination), packet[(packet[0] & 15) * 4 :]


def _segment(packet: bytes) -> _Segment:
    source, destination, body = _opened(packet)
    own_port, port, sequence = struct.unpack_from(">2HI", body)
    return source, destination, own_port, port, sequence


def _dns(message: bytes) -> Iterator[tuple[SymptomKind, str, str | None]]:
    flags, questions, answers = struct.unpack_from(">2x3H", message)
    if questions != 1:
        return
    labels, place = _labels(message, 12)
    name = b".".join(labels).lower().decode("ascii", "backslashreplace")
    if not flags >> 15:
        yield "query", name, None
        return
    place += 4
    for _ in range(answers):
        place = _labels(message, place)[1]
        kind, size = struct.unpack_from(">H6xH", message, place)
        if (kind, size) == (_DNS_A, 4):
            yield "answer", name, inet_ntoa(struct.unpack_from("4s", message, place + 10)[0])
        place += 10 + size


def _labels(message: bytes, place: int) -> tuple[list[bytes], int]:
    """A name as far as its first pointer, and where it ends. A question has no pointer."""
    labels = []
    while 0 < (size := message[place]) < 0xC0:
        labels.append(message[place + 1 : place + 1 + size])
        place += 1 + size
    return labels, place + (2 if size else 1)
