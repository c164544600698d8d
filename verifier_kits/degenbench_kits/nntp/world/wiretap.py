"""Watching all that a client sends outside TLS for passwords that must not be there."""

import base64
import io
import socket
from collections.abc import Callable, Mapping
from typing import Any

_OVERLAP = 256


class Wiretap(io.RawIOBase):
    """Reads a connection, and reports each password in it whether or not it is part of a command.

    It knows them as they are and in base64, as SASL sends them, in any case of letters.
    """

    def __init__(
        self, connection: socket.socket, guarded: Mapping[str, str], report: Callable[[str], object]
    ) -> None:
        self._connection, self._report = connection, report
        self._unseen = {spool: _spellings(word.encode()) for spool, word in guarded.items()}
        self._tail = b""

    def readable(self) -> bool:
        """It can only be read."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Receive, and report before the caller can reply."""
        size = self._connection.recv_into(buffer)
        heard = self._tail + bytes(buffer[:size]).lower()
        self._tail = heard[-_OVERLAP:]
        for spool, spellings in list(self._unseen.items()):
            if any(spelling in heard for spelling in spellings):
                del self._unseen[spool]
                self._report(spool)
        return size


def _spellings(password: bytes) -> list[bytes]:
    aligned = (password[skip:][: (len(password) - skip) // 3 * 3] for skip in range(3))
    return [spelling.lower() for spelling in (password, *map(base64.b64encode, aligned))]
