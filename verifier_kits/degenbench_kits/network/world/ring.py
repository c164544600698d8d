"""Reading a packet socket through a ring that it shares with the kernel, as tcpdump does.

Without root on the machine, an ordinary socket's buffer holds only about a hundred packets.
"""

import ctypes
import mmap
import os
import socket
import struct
from collections.abc import Iterator

from degenbench_kits.network.shared.pcap import Frame

_SOL_PACKET, _RX_RING, _VERSION, _TPACKET_V2, _SO_ATTACH_FILTER = 263, 5, 10, 1, 26
_FRAME_BYTES, _FRAMES, _BLOCK_BYTES = 512, 4096, 1 << 16
_RING_BYTES = _FRAME_BYTES * _FRAMES
_HEADER = struct.Struct("3I2H2I")
_IS_OURS = 1
# Classic BPF.
_WORD, _BYTE, _HALF_AT_X, _BYTE_AT_X, _LENGTH, _HEADER_TO_X = 0x20, 0x30, 0x48, 0x50, 0x80, 0xB1
_IF_EQUAL, _IF_ABOVE, _IF_ANY_BIT, _RETURN = 0x15, 0x25, 0x45, 0x06
_ETHER_TYPE = 0xFFFFF000


class Ring:
    """Of one node's packets: DNS, ICMP errors, and for one TCP port SYNs, resets and large ones."""

    def __init__(self, tap: int, port: int, larger_than: int) -> None:
        self._place = 0
        with socket.socket(fileno=os.dup(tap)) as handle:
            steps = _filter(port, larger_than)
            code = ctypes.create_string_buffer(b"".join(steps))
            program = struct.pack("HP", len(steps), ctypes.addressof(code))
            handle.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, program)
            handle.setsockopt(_SOL_PACKET, _VERSION, _TPACKET_V2)
            shape = _BLOCK_BYTES, _RING_BYTES // _BLOCK_BYTES, _FRAME_BYTES, _FRAMES
            handle.setsockopt(_SOL_PACKET, _RX_RING, struct.pack("4I", *shape))
        self._memory = mmap.mmap(tap, _RING_BYTES)

    def frames(self) -> Iterator[Frame]:
        """Those that have come since the last call, and never more than one round of the ring."""
        for _ in range(_FRAMES):
            place = self._place
            if not _HEADER.unpack_from(self._memory, place)[0] & _IS_OURS:
                return
            _, length, kept, _, start, seconds, nanos = _HEADER.unpack_from(self._memory, place)
            packet = self._memory[place + start : place + start + kept]
            self._memory[place : place + 4] = bytes(4)
            self._place = (place + _FRAME_BYTES) % _RING_BYTES
            yield Frame(seconds + nanos / 1e9, packet, length)

    def close(self) -> None:
        """Give the memory back."""
        self._memory.close()


def _filter(port: int, larger_than: int) -> list[bytes]:
    # A label, an operation, its operand, and where to go if it holds and if not. "" is onward.
    steps = [
        ("", _WORD, _ETHER_TYPE, "", ""),
        ("", _IF_EQUAL, 0x0800, "", "drop"),
        ("", _HEADER_TO_X, 0, "", ""),
        ("", _BYTE, 9, "", ""),
        ("", _IF_EQUAL, socket.IPPROTO_TCP, "tcp", ""),
        ("", _IF_EQUAL, socket.IPPROTO_UDP, "udp", ""),
        ("", _IF_EQUAL, socket.IPPROTO_ICMP, "", "drop"),
        ("", _BYTE_AT_X, 0, "", ""),
        ("", _IF_EQUAL, 3, "keep", ""),  # Unreachable
        ("", _IF_EQUAL, 11, "keep", "drop"),  # Time exceeded
        ("udp", _HALF_AT_X, 0, "", ""),
        ("", _IF_EQUAL, 53, "keep", ""),
        ("", _HALF_AT_X, 2, "", ""),
        ("", _IF_EQUAL, 53, "keep", "drop"),
        ("tcp", _HALF_AT_X, 0, "", ""),
        ("", _IF_EQUAL, port, "service", ""),
        ("", _HALF_AT_X, 2, "", ""),
        ("", _IF_EQUAL, port, "", "drop"),
        ("service", _BYTE_AT_X, 13, "", ""),
        ("", _IF_ANY_BIT, 0b110, "keep", ""),  # SYN or RST
        ("", _LENGTH, 0, "", ""),
        ("", _IF_ABOVE, larger_than, "keep", "drop"),
        ("keep", _RETURN, _FRAME_BYTES, "", ""),
        ("drop", _RETURN, 0, "", ""),
    ]
    labels = [step[0] for step in steps]
    return [
        struct.pack("HBBI", code, *(labels.index(to) - n if to else 0 for to in jumps), operand)
        for n, (_, code, operand, *jumps) in enumerate(steps, start=1)
    ]
