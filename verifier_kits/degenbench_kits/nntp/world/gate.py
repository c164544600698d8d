"""What stands between a client and a spool's articles: MODE READER, TLS and the login.

STARTTLS follows RFC 4642, and AUTHINFO follows RFC 4643.
"""

from collections.abc import Sequence

from degenbench_kits.nntp.shared.files import Access
from degenbench_kits.nntp.world.session import CAPABILITIES, Reply, Session, listing
from degenbench_kits.nntp.world.spool import Spool

_ALWAYS_OPEN = ("HELP", "QUIT")


class Gate:
    """One connection's progress towards being served.

    It answers the commands that grant access, refuses the others until the spool's demands are met,
    and from then on passes them to a `Session`.
    """

    def __init__(self, spool: Spool, access: Access) -> None:
        self.is_secure = False
        self._spool = spool
        self._access = access
        self._session = Session(spool)
        self._is_reader = not access.needs_mode_reader
        self._is_logged_in = False
        self._user: str | None = None

    def secure(self) -> None:
        """The handshake is done. Of what was said before it, only MODE READER still counts."""
        self.is_secure, self._session, self._user = True, Session(self._spool), None

    def answer(self, verb: str, arguments: Sequence[str]) -> Reply:
        """The reply to one command. `verb` is in capitals."""
        access = self._access
        if access.tls == "implicit" and not self.is_secure:
            return Reply("483 this port speaks only TLS")
        if verb == "CAPABILITIES" and len(arguments) <= 1:
            return listing("101 capability list", self._capabilities())
        if verb == "STARTTLS" and access.tls != "none":
            if self.is_secure or self._is_logged_in:
                return Reply("502 too late for STARTTLS")
            return Reply("501 syntax error" if arguments else "382 continue with TLS negotiation")
        if verb == "AUTHINFO" and access.username:
            return Reply(self._log_in(arguments))
        if verb == "MODE":
            reply = self._session.answer(verb, arguments)
            self._is_reader |= reply.status.startswith("201")
            return reply
        if verb not in _ALWAYS_OPEN and self._session.knows(verb) and (lack := self._lack()):
            return Reply(lack)
        return self._session.answer(verb, arguments)

    def _lack(self) -> str | None:
        if not self._is_reader:
            return "401 MODE-READER"
        if self._access.username:
            # Like many real servers, it takes a login without TLS: the client must know better.
            return None if self._is_logged_in else "480 authentication required"
        return None if self.is_secure or self._access.tls == "none" else "483 encryption required"

    def _capabilities(self) -> list[str]:
        offered = list(CAPABILITIES) if self._is_reader else [CAPABILITIES[0], "MODE-READER"]
        if self._access.tls == "starttls" and not (self.is_secure or self._is_logged_in):
            offered.append("STARTTLS")
        if self._access.username and not self._is_logged_in:
            offered.append("AUTHINFO USER")
        return offered

    def _log_in(self, arguments: Sequence[str]) -> str:
        if self._is_logged_in:
            return "502 already authenticated"
        if len(arguments) != 2 or arguments[0].upper() not in ("USER", "PASS"):
            return "501 syntax error"
        if arguments[0].upper() == "USER":
            self._user = arguments[1]
            return "381 password required"
        user, self._user = self._user, None
        if user is None:
            return "482 send AUTHINFO USER first"
        self._is_logged_in = (user, arguments[1]) == (self._access.username, self._access.password)
        return "281 authentication accepted" if self._is_logged_in else "481 authentication failed"
