"""A go-between for gdb and RPCS3's stub, which hangs or dies on things that gdb does."""

import re
import select
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from degenbench.kit import socket_address
from degenbench_hw._executable import Segment

_NUDGE_EVERY = 0.002
_SETTLE = 0.1
_INTERRUPT = b"\x03"
_PACKET = re.compile(rb"\$([^#]*)#..", re.DOTALL)
_READ = re.compile(rb"m([0-9a-f]+),([0-9a-f]+)")


class _Line:
    """One end of a conversation in gdb's remote protocol."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.unread = b""

    def send(self, payload: bytes) -> None:
        self.connection.sendall(b"$%s#%02x" % (payload, sum(payload) % 256))

    def take(self) -> None:
        if not (data := self.connection.recv(1 << 16)):
            raise ConnectionResetError
        if self.connection.family != socket.AF_UNIX:
            # The stub holds back each reply until TCP has confirmed the `+` before it.
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        self.unread += data

    def skip_past(self, mark: bytes) -> None:
        while mark not in self.unread:
            self.take()
        self.unread = self.unread.partition(mark)[2]

    def receive(self) -> bytes:
        """Acknowledge the next packet. What comes before it is dropped, a late Ctrl-C included."""
        while not (packet := _PACKET.search(self.unread)):
            self.take()
        self.unread = self.unread[packet.end() :]
        self.connection.sendall(b"+")
        return packet[1]


def await_thread(stub: socket.socket, seconds: float) -> bool:
    """Whether the guest got its thread in time. The stub listens before the loader has made it."""
    line, deadline = _Line(stub), time.monotonic() + seconds
    stub.settimeout(seconds)
    with suppress(OSError):
        while time.monotonic() < deadline:
            line.send(b"qfThreadInfo")
            if line.receive() != b"ml":
                stub.settimeout(None)
                return True
            time.sleep(0.005)
    return False


class Relay:
    """Serves one gdb at `path`, and passes on to `stub` only what the stub survives."""

    def __init__(self, path: Path, stub: socket.socket, segments: Sequence[Segment]) -> None:
        self.segments = segments
        """The memory that is known to be mapped."""
        self._stub = _Line(stub)
        with socket_address(path) as address:
            self._listener = socket.create_server(address, family=socket.AF_UNIX)
        self._sockets = [self._listener, stub]
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Hang up on both sides."""
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()

    def _serve(self) -> None:
        with suppress(OSError), self._listener.accept()[0] as connection:
            self._sockets.append(connection)
            gdb = _Line(connection)
            while True:
                gdb.send(self._answer(gdb.receive(), gdb))

    def _answer(self, request: bytes, gdb: _Line) -> bytes:
        if read := _READ.fullmatch(request):
            # A read above 32 bits kills the stub, and so does one that leaves its mapping.
            address, size = int(read[1], 16), int(read[2], 16)
            end = next((s.end for s in self.segments if s.address <= address < s.end), None)
            if end is None:
                return b"E01"
            request = b"m%x,%x" % (address, min(size, end - address))
        self._stub.send(request)
        # Each nudge that came too late made the stub repeat its stop reply; this drops those.
        self._stub.skip_past(b"+")
        if request.startswith(b"vCont;"):
            self._nudge_until_stopped(gdb)
        # Once the thread has exited there are no registers, and gdb would ask for ever.
        if not (reply := self._stub.receive()) and request == b"g":
            raise ConnectionResetError
        return reply

    def _nudge_until_stopped(self, gdb: _Line) -> None:
        """The stub waits in a blocking read, and notices a breakpoint only when a byte comes."""
        while not self._stub.unread:
            ready = _readable([self._stub, gdb], _NUDGE_EVERY)
            if self._stub in ready:
                return
            if gdb in ready:
                gdb.take()
            if _INTERRUPT not in gdb.unread:
                self._stub.connection.sendall(b"-")
                continue
            # Crossing a stop reply, Ctrl-C would be taken for a bad acknowledgement.
            if not _readable([self._stub], _SETTLE):
                self._stub.connection.sendall(_INTERRUPT)
            return


def _readable(lines: Sequence[_Line], seconds: float) -> list[_Line]:
    poll = select.poll()
    for line in lines:
        poll.register(line.connection, select.POLLIN)
    ready = {descriptor for descriptor, _ in poll.poll(1000 * seconds)}
    return [line for line in lines if line.connection.fileno() in ready]
