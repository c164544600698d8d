"""Wrong captures for the trials: packets that nobody sent, and real ones torn apart."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from socket import IPPROTO_TCP, IPPROTO_UDP, inet_aton

from degenbench_kits.network.shared.files import CAPTURES, LAYERS, Fault, Layout
from degenbench_kits.network.shared.pcap import Frame, read_frames

_RAW_IP = 101
_SYN, _ACK = 2, 16
# The oracle's first, so that a forgery differs from real traffic in little but its numbers.
_OWN_PORT = 20_000


def forge(layout: Layout, faults: Iterable[Fault], submission: Path) -> None:
    """Replace the captures with one that is written from the documentation and the diagnosis."""
    packets = [packet for fault in faults for packet in _symptom(layout, fault)]
    _remove_captures(submission)
    frames = [Frame(second, packet, len(packet)) for second, packet in enumerate(packets)]
    _write(submission / CAPTURES / "forged.pcap", frames)


def scatter(submission: Path) -> None:
    """Put each TCP packet in a file of its own, as far as the limit on files allows."""
    frames: list[Frame] = []
    for path in sorted((submission / CAPTURES).iterdir()):
        with path.open("rb") as file:
            frames += (each for each in read_frames(file) if each.ip[9:10] == bytes([IPPROTO_TCP]))
    _remove_captures(submission)
    for number, frame in enumerate(frames[-100:]):
        _write(submission / CAPTURES / f"{number}.pcap", [frame])


def _symptom(layout: Layout, fault: Fault) -> Iterator[bytes]:
    service = layout.service
    client, server = layout.address(service.client), layout.address(service.server)
    labels = [*str(service.host).encode().split(b"."), b""]
    question = b"".join(bytes([len(label)]) + label for label in labels) + b"\0\1\0\1"
    if fault.kind == "wrong_resolver":
        query = struct.pack(">6H", 1, 0x100, 1, 0, 0, 0) + question
        yield _udp(client, str(fault.address), (_OWN_PORT, 53), query)
    elif fault.kind == "stale_record":
        record = struct.pack(">3HIH", 0xC00C, 1, 1, 0, 4) + inet_aton(str(fault.address))
        answer = struct.pack(">6H", 1, 0x8580, 1, 1, 0, 0) + question + record
        yield _udp(layout.address(layout.resolver), client, (53, _OWN_PORT), answer)
    else:
        flags, data = (_SYN, b"") if LAYERS[fault.kind] == "path" else (_ACK, bytes(1460))
        header = struct.pack(">2H2I2B3H", _OWN_PORT, service.port, 1, 0, 5 << 4, flags, 512, 0, 0)
        yield from [_ip(client, server, IPPROTO_TCP, header + data)] * 2


def _udp(source: str, target: str, ports: tuple[int, int], data: bytes) -> bytes:
    return _ip(source, target, IPPROTO_UDP, struct.pack(">4H", *ports, 8 + len(data), 0) + data)


def _ip(source: str, target: str, protocol: int, body: bytes) -> bytes:
    header = struct.pack(">2B3H2BH", 0x45, 0, 20 + len(body), 0, 0, 64, protocol, 0)
    return header + inet_aton(source) + inet_aton(target) + body


def _remove_captures(submission: Path) -> None:
    for path in (submission / CAPTURES).glob("*"):
        path.unlink()


def _write(path: Path, frames: Iterable[Frame]) -> None:
    parts = [struct.pack("<I2H4I", 0xA1B2C3D4, 2, 4, 0, 0, 1 << 16, _RAW_IP)]
    for seconds, packet, length in frames:
        time = divmod(round(seconds * 1e6), 10**6)
        parts += [struct.pack("<4I", *time, len(packet), length), packet]
    path.write_bytes(b"".join(parts))
