"""The socket on which a solver that we do not start sends commands into a world."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from degenbench._base.folders import socket_address
from degenbench._base.tcp import serve_tcp
from degenbench._running.episode import Episode

_LONGEST_REQUEST = 64 << 20
_CANNOT_RUN = 127


@contextmanager
def take_commands(path: Path, episode: Episode) -> Iterator[None]:
    """Answer `in-world` on a Unix socket. After the block, the episode takes no more commands."""
    # One at a time, because each may bring a large input.
    turn = threading.Lock()

    def obey(connection: socket.socket) -> None:
        try:
            with turn, connection.makefile("rb") as requests:
                argv, stdin = _read_request(requests)
                ended = episode.exec(argv, stdin=stdin)
            code, stdout, stderr = ended.returncode, ended.stdout, ended.stderr
            if ended.exceeded:
                stderr += f"in-world: stopped at the limit on {ended.exceeded}\n".encode()
        except Exception as error:
            code, stdout = _CANNOT_RUN, b""
            stderr = f"in-world: {error}\n".encode(errors="backslashreplace")
        head = json.dumps({"returncode": code, "stdout": len(stdout)})
        connection.sendall(b"".join([head.encode(), b"\n", stdout, stderr]))

    with socket_address(path) as address:
        listener = socket.create_server(address, family=socket.AF_UNIX)
    with serve_tcp(listener, obey):
        path.chmod(0o666)
        try:
            yield
        finally:
            episode.stop_commands()


def _read_request(requests: BinaryIO) -> tuple[list[str], bytes]:
    match json.loads(requests.readline(_LONGEST_REQUEST)):
        case {"argv": list(argv), "stdin": int(size)} if 0 <= size <= _LONGEST_REQUEST:
            if len(stdin := requests.read(size)) == size:
                return argv, stdin
    raise ValueError(f"expected a command with at most {_LONGEST_REQUEST:,} bytes of input")
