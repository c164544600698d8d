"""Reading a packet socket through a ring that it shares with the kernel, as tcpdump does.

Without root on the machine, an ordinary socket's buffer holds only about a hundred packets.
"""

import ctypes
import mmap
import os
import select
import socket
import struct
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from degenbench_kits.network.shared.pcap import Frame
from degenbench_kits.network.world.filters import Step, assembled

_SOL_PACKET, _RX_RING, _VERSION, _TPACKET_V2, _SO_ATTACH_FILTER = 263, 5, 10, 1, 26
_FRAME_BYTES, _FRAMES, _BLOCK_BYTES = 512, 4096, 1 << 16
_RING_BYTES = _FRAME_BYTES * _FRAMES
_HEADER = struct.Struct("3I2H2I")
_IS_OURS = 1
_POLL_MILLISECONDS = 20


class Ring:
    """Those of one node's packets that a filter keeps."""

    def __init__(self, tap: int, wanted: list[Step]) -> None:
        self._place = 0
        with socket.socket(fileno=os.dup(tap)) as handle:
            steps = assembled(wanted, _FRAME_BYTES)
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


@contextmanager
def open_rings(
    taps: Mapping[str, int], filter_of: Callable[[str], list[Step]]
) -> Iterator[dict[str, Ring]]:
    """A ring on the packet socket of each node."""
    # Side by side, because the kernel waits out a grace period for each.
    with ThreadPoolExecutor(len(taps)) as threads:
        rings = dict(zip(taps, threads.map(Ring, taps.values(), map(filter_of, taps)), strict=True))
    try:
        yield rings
    finally:
        for ring in rings.values():
            ring.close()


@contextmanager
def reading(taps: Mapping[str, int], catch_up: Callable[[], None]) -> Iterator[None]:
    """Call `catch_up` in a thread whenever packets have come, and at the end."""
    is_over, events = threading.Event(), select.poll()
    for tap in taps.values():
        events.register(tap, select.POLLIN)

    def watch() -> None:
        while not is_over.is_set():
            if events.poll(_POLL_MILLISECONDS):
                catch_up()
        catch_up()

    (thread := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
