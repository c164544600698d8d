"""pynntp's client, made to pipeline and to return an article's bytes as they came."""

import re
import socket
import ssl
from collections.abc import Iterable, Iterator
from contextlib import suppress

from nntp import BaseNNTPClient, NNTPError, NNTPProtocolError, NNTPReplyError

from degenbench_reference.nntp.server import Server

MESSAGE_ID = re.compile(r"<[!-=?-~]{1,248}>")
MOST_ARTICLE_BYTES = 4 << 30

_TERMINATOR = b"\r\n.\r\n"
_LONGEST_STATUS = 1 << 16
_FIRST_BUFFER = 1 << 16
_LONGEST_READ = 1 << 20
_BLOCK_FOLLOWS = {215, 220, 221, 222, 224}
# These say that the session is over or not ready; any other refusal concerns the one article.
_SESSION_FAULTS = {400, 401, 480, 481, 482, 483, 502}
# 503 means "not supported" in RFC 3977, but providers send it for overloads and time-outs.
_BUSY = {400, 403, 503}
_TOO_MANY = re.compile(
    r"(?i)(?:too many|max|limit|exceed|simultaneous).*(?:conn|session|thread|user|client)"
    r"|(?:conn|session|thread).*(?:max|limit|exceed)"
    # A wrong password must not be sent again, whatever else the reply says.
    r"|^(?!.*(?:passw|invalid|incorrect|fail)).*(?:later|temporar|busy|overload)"
)
_USED_UP = re.compile(r"(?i)quota|download limit|byte|credit|account.*expired|payment")


class Refused(NNTPError):
    """The server will not serve us as we are set up, so trying again is of no use."""


class Later(NNTPError):
    """The server is busy, or counts too many connections, and will serve us after a while."""


def means_later(reply: str) -> bool:
    """Providers give "too many connections" the codes of a wrong password, so the words count."""
    code = int(reply[:3])
    is_busy = code in _BUSY or (code in _SESSION_FAULTS and _TOO_MANY.search(reply))
    return bool(is_busy) and not _USED_UP.search(reply)


class RawClient(BaseNNTPClient):
    """pynntp 2.0.1 yields each dot-leading line twice, so its `article` is of no use here."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._data = bytearray(_FIRST_BUFFER)
        self._start = self._end = 0
        self._excuse: str | None = None
        """The last reply, if it meant later."""

    def connect(self) -> None:
        """Get ready to ask for articles. Meanwhile another thread may `interrupt`."""
        server = self._server
        try:
            super().__init__(
                *server.address,
                timeout=server.timeout,  # type: ignore[arg-type]
                use_ssl=server.tls == "implicit",
            )
        except NNTPReplyError as greeting:
            raise Later(str(greeting)) if means_later(str(greeting)) else greeting from None
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # RFC 4642 and RFC 4643 want this order; some servers insist on another.
        is_too_early = self._ask("MODE READER")[0] in (480, 483)
        if server.tls == "starttls":
            self._start_tls()
        if server.user:
            self._log_in(server.user, server.password)
        if is_too_early:
            self._ask("MODE READER")

    def _start_tls(self) -> None:
        code, reply = self._ask("STARTTLS")
        if code != 382:
            advice = "; use nntps://, or allow a password in clear" * bool(self._server.password)
            raise Refused(f"the server offers no STARTTLS ({reply}){advice}")
        # Whatever came before the handshake may have been put there by anyone.
        self._start = self._end
        self._enable_tls(self._server.address[0])

    def _enable_tls(self, host: str) -> None:
        """Pynntp's own takes no authority, and a variable in the environment turns it off."""
        self.socket = self._server.ssl_context.wrap_socket(
            self.socket, server_hostname=host, do_handshake_on_connect=False
        )
        try:
            self.socket.do_handshake()
        except ssl.SSLCertVerificationError as error:
            raise Refused(f"its certificate is not to be trusted: {error.verify_message}") from None
        except ssl.SSLError as error:
            if error.reason == "WRONG_VERSION_NUMBER":
                raise Refused("it does not speak TLS on this port") from None
            raise

    def _log_in(self, user: str, password: str | None) -> None:
        code, reply = self._ask(f"AUTHINFO USER {user}")
        if code == 381 and password:
            code, reply = self._ask(f"AUTHINFO PASS {password}")
        if code != 281:
            raise (Later if code == 503 and means_later(reply) else Refused)(
                f"the login failed: {reply}"
            )

    def _ask(self, command: str) -> tuple[int, str]:
        self.socket.sendall(command.encode(self.encoding, self.errors) + b"\r\n")
        code, reply = self._reply()
        # Here a plain 503 may well mean that the server lacks the command.
        if means_later(reply) and (code != 503 or _TOO_MANY.search(reply)):
            raise Later(reply)
        return code, reply

    def _reply(self) -> tuple[int, str]:
        try:
            code, text = self.status()
        except NNTPReplyError as refusal:
            code, text = refusal.code, refusal.message
        if self._server.password and code not in (220, 222):
            text = text.replace(self._server.password, "***")
        return code, f"{code} {text}".rstrip()

    def status(self) -> tuple[int, str]:
        """The next status line. pynntp would crash on an empty one."""
        try:
            return super().status()
        except IndexError as error:
            raise NNTPProtocolError("an empty status line") from error
        except NNTPProtocolError as error:
            raise NNTPProtocolError("the reply is not NNTP") from error

    def exchange(self, command: str) -> tuple[str, bytes]:
        """Send any one command. Returns the status line, and the block if one follows."""
        code, reply = self._ask(command)
        return reply, bytes(self.read_block()) if code in _BLOCK_FOLLOWS else b""

    def request(self, message_ids: Iterable[str]) -> None:
        """Ask for articles without waiting for the replies."""
        self.socket.sendall("".join(f"ARTICLE {each}\r\n" for each in message_ids).encode())

    def read_status(self) -> str:
        """The status line for the oldest request. After a 220 or a 222, call `read_block`."""
        try:
            code, reply = self._reply()
        except (NNTPError, ConnectionError, ssl.SSLError):
            if self._excuse:
                raise Later(self._excuse) from None
            raise
        self._excuse = reply if means_later(reply) else None
        if self._excuse and code in _SESSION_FAULTS:
            raise Later(reply)
        if code == 480 and not self._server.user:
            raise Refused(f"the server wants a login: {reply}")
        if code == 483 and not self._server.tls:
            raise Refused(f"the server wants TLS, as with nntp+starttls://: {reply}")
        if code in _SESSION_FAULTS or (code < 400 and code not in (220, 222)):
            raise NNTPProtocolError(f"ARTICLE was answered with {reply}")
        return reply

    def read_block(self) -> memoryview:
        """The dot-stuffed block with its terminator, valid until the next read."""
        # The status line's CRLF counts, so that an empty block ends too.
        self._start -= 2
        self._data[self._start : self._start + 2] = b"\r\n"
        return self._through(_TERMINATOR, MOST_ARTICLE_BYTES, "in mid-article")[2:]

    def _line(self) -> Iterator[bytes]:
        while True:
            yield bytes(self._through(b"\n", _LONGEST_STATUS, "without a reply"))

    def _through(self, ending: bytes, most: int, when: str) -> memoryview:
        searched = 0
        while (found := self._data.find(ending, self._start + searched, self._end)) < 0:
            searched = max(self._end - self._start - len(ending), 0)
            if searched > most:
                raise NNTPError(f"a reply of more than {most:,} bytes")
            if not self._receive():
                raise NNTPError(f"the connection closed {when}")
        start, self._start = self._start, found + len(ending)
        return memoryview(self._data)[start : self._start]

    def _receive(self) -> int:
        if self._end == len(self._data):
            size = self._end - self._start
            unread = memoryview(self._data)[self._start :]
            # Room for several articles means that few bytes are ever moved.
            if len(self._data) < (wanted := min(4 * size, size + (256 << 20))):
                self._data = bytearray(wanted)
            memoryview(self._data)[:size] = unread
            self._start, self._end = 0, size
        if hasattr(socket, "TCP_QUICKACK"):
            # INN writes in pieces, and waits 40 ms for each delayed acknowledgement.
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        count = self.socket.recv_into(memoryview(self._data)[self._end : self._end + _LONGEST_READ])
        self._end += count
        return count

    def interrupt(self) -> None:
        """Wake the thread that is waiting for the server."""
        with suppress(AttributeError, OSError):
            socket.socket.shutdown(self.socket, socket.SHUT_RDWR)

    def close(self) -> None:
        """Close the connection, if it ever came to one."""
        with suppress(AttributeError):
            super().close()
