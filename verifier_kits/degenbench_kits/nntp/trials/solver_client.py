"""The second solver's connection to one spool."""

import socket
import ssl
from contextlib import ExitStack, suppress
from math import inf
from typing import Any, Literal
from urllib.parse import urlsplit

from degenbench.kit import Job
from degenbench_kits.nntp.shared.files import GROUP

Step = Literal["mode_reader", "starttls", "login", "retry", "reuse", "close"]

_BLOCK_FOLLOWS = ("220", "221", "222", "224")
_IMPATIENT_SECONDS = 0.1
# One more than any spool lets in at once.
_EARLY = 3


class Client:
    """Connects when it is first asked something. It leaves out the steps in `skips`."""

    def __init__(
        self,
        name: str,
        job: Job,
        account: dict[str, Any],
        skips: tuple[Step, ...],
        requests: list[dict[str, object]],
    ) -> None:
        self.name = name
        self._job = job
        self._account = account
        self._skips = skips
        self._requests = requests
        self._numbers: dict[str, str] = {}
        self._open = ExitStack()
        self._socket: socket.socket | None = None
        self._is_shut_out = False
        self._parts = 0
        self._context: ssl.SSLContext | None = None

    def ask(self, verb: str, message_id: str | None, argument: str | None = None) -> bytes | None:
        """The block of the reply, still stuffed; None for an error."""
        for _ in range(1 if "retry" in self._skips else 2):
            if self._socket is None and not self._connect():
                break
            try:
                return self._exchange(verb, message_id, argument)
            except EOFError:
                self._leave()
        return None

    def number_of(self, message_id: str) -> str | None:
        """The article's number in the group, if the spool has it."""
        if not self._numbers:
            self.ask("GROUP", None, GROUP)
            lines = (self.ask("OVER", None, "1-") or b"").decode().splitlines()
            overview = (line.split("\t") for line in lines)
            self._numbers = {fields[4]: fields[0] for fields in overview}
        return self._numbers.get(message_id)

    def next_part(self) -> None:
        """Without `reuse`, a spool with a limit gets a new connection for each early part."""
        self._parts += 1
        if "reuse" in self._skips and self._account["connections"] and self._parts <= _EARLY:
            self._leave()

    def close(self) -> None:
        """Close every connection that was opened."""
        self._open.close()

    def _leave(self) -> None:
        self._socket = None
        if "close" not in self._skips:
            self.close()

    def _connect(self) -> bool:
        if self._is_shut_out:
            return False
        address, tls = urlsplit(self._job.endpoints[self.name]), self._account.get("tls")
        self._use(socket.create_connection((address.hostname, address.port or 119)))
        assert self._socket
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls == "implicit":
            self._secure(address.hostname)
        if not self._is_greeted():
            self._is_shut_out, self._socket = True, None
            return False
        if self._account and "mode_reader" not in self._skips:
            self._exchange("MODE", None, "READER")
        if tls == "starttls" and "starttls" not in self._skips:
            self._exchange("STARTTLS", None, "")
            self._secure(address.hostname)
        if self._account.get("username") and "login" not in self._skips:
            self._exchange("AUTHINFO", None, f"USER {self._account['username']}")
            self._exchange("AUTHINFO", None, f"PASS {self._account['password']}")
        if self._numbers:
            self._exchange("GROUP", None, GROUP)
        return True

    def _is_greeted(self) -> bool:
        assert self._socket
        # A full spool waits before it refuses, and a solver that never closes would wait in vain.
        is_full = "close" in self._skips and self._parts > (self._account["connections"] or inf)
        self._socket.settimeout(_IMPATIENT_SECONDS if is_full else None)
        with suppress(TimeoutError):
            greeting = self._incoming.readline()
            self._socket.settimeout(None)
            return greeting.startswith(b"20")
        return False

    def _use(self, connection: socket.socket) -> None:
        self._socket = self._open.enter_context(connection)
        self._incoming = self._open.enter_context(connection.makefile("rb"))

    def _secure(self, host: str | None) -> None:
        assert self._socket
        self._context = self._context or ssl.create_default_context(
            cafile=self._job.input / "ca.pem"
        )
        self._use(self._context.wrap_socket(self._socket, server_hostname=host))

    def _exchange(self, verb: str, message_id: str | None, argument: str | None) -> bytes | None:
        assert self._socket
        self._socket.sendall(f"{verb} {argument or message_id or ''}".strip().encode() + b"\r\n")
        reply = self._incoming.readline().decode().strip()
        self._requests.append(
            {"spool": self.name, "command": verb, "message_id": message_id, "reply": reply}
        )
        if reply[:3] not in _BLOCK_FOLLOWS:
            return b"" if reply.startswith("2") else None
        lines: list[bytes] = []
        for line in self._incoming:
            if line == b".\r\n":
                return b"".join(lines)
            lines.append(line)
        raise EOFError
