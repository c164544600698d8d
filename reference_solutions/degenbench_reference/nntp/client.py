"""pynntp's client, made to return an article's bytes as they came."""

import re
import socket

from nntp import NNTPClient, NNTPError, NNTPProtocolError, NNTPReplyError

_MESSAGE_ID = re.compile(r"<[!-=?-~]{1,248}>")
_TERMINATOR = b"\r\n.\r\n"
MOST_ARTICLE_BYTES = 4 << 30


class RawClient(NNTPClient):
    """pynntp 2.0.1 yields each dot-leading line twice, so its `article` is of no use here."""

    def status(self) -> tuple[int, str]:
        """The next status line. pynntp would crash on an empty one, and log in for ever on 480."""
        try:
            return super().status()
        except IndexError as error:
            raise NNTPProtocolError("an empty status line") from error
        except NNTPReplyError as refusal:
            if refusal.code == 480:
                raise NNTPProtocolError(f"the server wants a login: {refusal}") from None
            raise

    def raw_article(self, message_id: str) -> tuple[str, bytearray | None]:
        """The status line, and after a 220 the dot-stuffed article with its terminator."""
        if not _MESSAGE_ID.fullmatch(message_id):
            raise ValueError(f"{message_id!r} is not a Message-ID in angle brackets")
        try:
            code, text = self.command("ARTICLE", message_id)
        except NNTPReplyError as refusal:
            return f"{refusal.code} {refusal.message}", None
        if code != 220:
            raise NNTPProtocolError(f"ARTICLE was answered with {code}")
        return f"{code} {text}", self._read_block()

    def _read_block(self) -> bytearray:
        # The status line's CRLF counts, so that an empty block ends too.
        block, searched = bytearray(b"\r\n") + self._buffer.read(), 0
        while (end := block.find(_TERMINATOR, searched)) < 0:
            searched = max(len(block) - len(_TERMINATOR), 0)
            if len(block) > MOST_ARTICLE_BYTES:
                raise NNTPError(f"an article of more than {MOST_ARTICLE_BYTES:,} bytes")
            if hasattr(socket, "TCP_QUICKACK"):
                # INN writes in pieces, and waits 40 ms for each delayed acknowledgement.
                self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            if not (chunk := self.socket.recv(1 << 20)):
                raise NNTPError("the connection closed in mid-article")
            block += chunk
        end += len(_TERMINATOR)
        self._buffer.write(bytes(block[end:]))
        del block[end:], block[:2]
        return block
