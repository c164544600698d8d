"""Ways into a world for a solver that we do not start: a socket for commands, and a terminal."""

import json
import os
import select
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from degenbench._sandbox.settings import Ended
from degenbench._tcp import serve_tcp

Exec = Callable[[Sequence[str], bytes], Ended]

_LONGEST_REQUEST = 64 << 20
_CANNOT_RUN = 127


@contextmanager
def take_commands(path: Path, execute: Exec, time_is_up: threading.Event) -> Iterator[None]:
    """Answer `in-world` on a Unix socket. `time_is_up` must stop a command that `execute` runs."""
    # One at a time, because a sandbox may borrow the solver's folder for a user of its own.
    turn = threading.Lock()

    def obey(connection: socket.socket) -> None:
        try:
            with turn, connection.makefile("rb") as requests:
                if time_is_up.is_set():
                    return
                ended = execute(*_read_request(requests))
            code, stdout, stderr = ended.returncode, ended.stdout, ended.stderr
            if ended.exceeded:
                stderr += f"in-world: stopped at the limit on {ended.exceeded}\n".encode()
        except Exception as error:
            code, stdout = _CANNOT_RUN, b""
            stderr = f"in-world: {error}\n".encode(errors="backslashreplace")
        head = json.dumps({"returncode": code, "stdout": len(stdout)})
        connection.sendall(b"".join([head.encode(), b"\n", stdout, stderr]))

    with serve_tcp(socket.create_server(str(path), family=socket.AF_UNIX), obey):
        path.chmod(0o666)
        try:
            yield
        finally:
            time_is_up.set()
    time_is_up.clear()


def _read_request(requests: BinaryIO) -> tuple[list[str], bytes]:
    match json.loads(requests.readline(_LONGEST_REQUEST)):
        case {"argv": list(argv), "stdin": int(size)} if 0 <= size <= _LONGEST_REQUEST:
            if len(stdin := requests.read(size)) == size:
                return argv, stdin
    raise ValueError(f"expected a command with at most {_LONGEST_REQUEST:,} bytes of input")


@contextmanager
def lent_terminal() -> Iterator[int]:
    """A pseudo-terminal that mirrors ours, so that a sandbox never holds the real one."""
    import termios
    import tty

    near, far = os.openpty()
    stop, stopping = os.pipe()
    modes = termios.tcgetattr(0)
    termios.tcsetwinsize(far, termios.tcgetwinsize(0))
    screen = os.open(os.ttyname(0), os.O_WRONLY | os.O_NOCTTY)

    def mirror() -> None:
        sinks = {0: near, near: screen}
        with suppress(OSError):
            while stop not in (ready := select.select([*sinks, stop], [], [])[0]):
                for source in ready:
                    if not os.write(sinks[source], os.read(source, 4096)):
                        return

    (thread := threading.Thread(target=mirror, daemon=True)).start()
    try:
        tty.setraw(0, termios.TCSANOW)
        yield far
    finally:
        os.close(stopping)
        os.close(far)
        thread.join(1)
        termios.tcsetattr(0, termios.TCSADRAIN, modes)
        for descriptor in (near, stop, screen):
            os.close(descriptor)
