"""How to reach a news server."""

import os
import ssl
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal
from urllib.parse import unquote, urlsplit

from degenbench import UsageError
from degenbench.kit import StrPath

_PORTS = {"nntp": 119, "nntp+starttls": 119, "nntps": 563}
_MOST_CONNECTIONS = 100
_LONGEST_WAIT = 86_400


@dataclass(frozen=True)
class Server:
    """A server at `nntp://`, `nntps://` or `nntp+starttls://[USER@]HOST[:PORT]`.

    With a password, `nntp://` means STARTTLS too, unless `allow_clear_password` is set.
    """

    url: str
    username: str | None = field(default=None, kw_only=True)
    password: str | None = field(default=None, kw_only=True, repr=False)
    ca: StrPath | None = field(default=None, kw_only=True)
    """A PEM file with the authorities to trust, in place of the system's."""
    allow_clear_password: bool = field(default=False, kw_only=True)
    connections: int = field(default=1, kw_only=True)
    """At most so many; fewer if the server refuses more."""
    retries: int = field(default=3, kw_only=True)
    timeout: float = field(default=30, kw_only=True)
    """The seconds for which the server may be silent."""
    patience: float = field(default=120, kw_only=True)
    """The seconds for which to ask again while the server says that it is busy."""

    def __post_init__(self) -> None:
        # No message quotes the URL, which may hold a password.
        try:
            address = urlsplit(self.url)
            is_usable = address.scheme in _PORTS and address.port != 0
            is_usable &= bool((address.hostname or "").encode("idna"))
        except ValueError:
            is_usable = False
        if not is_usable or address.path.strip("/") or address.query or address.fragment:
            raise UsageError(
                "a server must be given as nntp://HOST[:PORT], or with nntps:// or nntp+starttls://"
            )
        rules = {
            "keep the password out of the URL, where others can see it": address.password is None,
            "a password needs a user name, as in nntps://USER@HOST": self.user or not self.password,
            "a user name or password cannot hold a line break": (
                not {"\r", "\n", "\0"} & {*(self.user or ""), *(self.password or "")}
            ),
            f"connections must be 1 to {_MOST_CONNECTIONS}": (
                1 <= self.connections <= _MOST_CONNECTIONS
            ),
            "retries cannot be negative": self.retries >= 0,
            f"timeout must be above 0 and at most {_LONGEST_WAIT:,} seconds": (
                0 < self.timeout <= _LONGEST_WAIT
            ),
            f"patience must be 0 to {_LONGEST_WAIT:,} seconds": 0 <= self.patience <= _LONGEST_WAIT,
        }
        for rule, holds in rules.items():
            if not holds:
                raise UsageError(rule)
        if self.ca is not None and self.tls:
            # A bad file is a wrong call, and should not pass for a fault of the server's.
            _ = self.ssl_context

    @property
    def user(self) -> str | None:
        """`username`, or else the one in the URL."""
        return self.username or unquote(urlsplit(self.url).username or "") or None

    @property
    def address(self) -> tuple[str, int]:
        """The host and the port."""
        parts = urlsplit(self.url)
        return parts.hostname or "", parts.port or _PORTS[parts.scheme]

    @property
    def tls(self) -> Literal["implicit", "starttls"] | None:
        """How a connection is encrypted, if it is."""
        scheme = urlsplit(self.url).scheme
        if scheme == "nntps":
            return "implicit"
        guards_password = self.password and not self.allow_clear_password
        return "starttls" if scheme == "nntp+starttls" or guards_password else None

    @cached_property
    def ssl_context(self) -> ssl.SSLContext:
        """One for all connections, since loading the authorities is slow."""
        try:
            return ssl.create_default_context(cafile=self.ca and os.fspath(self.ca))
        except ssl.SSLError as error:
            raise UsageError(f"{self.ca} holds no certificate in PEM form") from error
        except OSError as error:
            raise UsageError(f"cannot read {self.ca}: {error.strerror}") from error
