"""Reading the messages on an IMAP server, without changing anything there."""

import re
import ssl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from degenbench import UsageError
from degenbench.kit import Mismatch, StrPath, some, tidy
from degenbench_kits.mail.check.compare import Delivered
from degenbench_kits.mail.shared.contents import describe
from degenbench_kits.mail.shared.files import INBOX, Contents

_PORTS = {"imaps": 993, "imap": 143}
_FLAGS = {
    rb"\seen": "S",
    rb"\answered": "R",
    rb"\flagged": "F",
    rb"\draft": "D",
    rb"\deleted": "T",
}
_TIMEOUT_SECONDS = 60
_BATCH_BYTES = 16 << 20
_BATCH_MESSAGES = 200
_SEARCHED_AT_ONCE = 20_000


@dataclass(frozen=True)
class Account:
    """Where to log in. The source's INBOX is `folder`, and its other folders lie below that."""

    host: str
    port: int
    user: str
    folder: str
    starts_plain: bool

    @classmethod
    def at(cls, url: str) -> Self:
        """Errors never quote the URL, which may hold a password by mistake."""
        shape = "an IMAP target is imaps://USER@HOST[:PORT][/FOLDER]"
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            raise UsageError(shape) from None
        if parts.password is not None:
            raise UsageError("take the password out of the URL, where other users can see it")
        if parts.scheme not in _PORTS or not parts.hostname or not parts.username:
            raise UsageError(shape)
        user, folder = unquote(parts.username), unquote(parts.path).strip("/")
        if parts.query or parts.fragment or not (user + folder).isprintable():
            raise UsageError(f"{shape}, with ? as %3F, # as %23 and no control characters")
        return cls(
            parts.hostname, port or _PORTS[parts.scheme], user, folder, parts.scheme == "imap"
        )


def describe_as_served(message: bytes) -> Contents:
    """IMAP sends every line end as CRLF and cannot send NUL, so neither can be compared."""
    return describe(message.replace(b"\r\n", b"\n").replace(b"\0", b"\x80"))


def fetch(
    account: Account, password: str, ca_file: StrPath | None, folders: Iterable[str]
) -> Iterator[Delivered]:
    """The messages of those of the folders that exist."""
    with _session(account, password, ca_file) as client:
        listing = client.list_folders()
        there = {
            _plain_name(name, delimiter): name
            for flags, delimiter, name in listing
            if rb"\noselect" not in map(bytes.lower, flags)
        }
        top = _plain_name(account.folder, listing[0][1] if listing else None)
        if top and not any(f"/{top}/" in f"/{name}/" for name in there):
            raise Mismatch(f"there is no folder {account.folder}, only {some(there, 20)}")
        for folder in folders:
            path = "/".join(filter(None, [top, "" if folder == INBOX else folder]))
            # Some servers keep every folder below INBOX.
            if name := there.get(path or INBOX) or there.get(f"{INBOX}/{path}"):
                yield from _messages(client, folder, _uids(client, _select(client, name)))


def _select(client: Any, name: str) -> int:
    """Open a folder, and count its messages."""
    try:
        return int(client.select_folder(name, readonly=True)[b"EXISTS"])
    except IMAPClientAbortError:
        raise
    except IMAPClientError as error:
        raise Mismatch(f"the server cannot open the folder {name}: {error}") from error


def _plain_name(name: str, delimiter: bytes | None) -> str:
    """As a source's folders are named: with `/` between the levels, and `_` for a dot."""
    name = name.replace((delimiter or b"/").decode(), "/").replace(".", "_")
    return re.sub(rf"(?i)^{INBOX}(?=/|$)", INBOX, name)


def _fetch(client: Any, uids: Sequence[int], items: Sequence[str]) -> dict[int, dict[bytes, Any]]:
    """A server also reports, unasked, what other clients do to flags meanwhile."""
    keys = {item.replace(".PEEK", "").encode() for item in items}
    return {uid: got for uid, got in client.fetch(uids, items).items() if got.keys() >= keys}


def _uids(client: Any, count: int) -> list[int]:
    """A search is answered on one line, which `imaplib` limits to a megabyte, so ask in parts.

    Going downwards skips nothing when another client expunges, as that only lowers numbers.
    """
    ends = range(count, 0, -_SEARCHED_AT_ONCE)
    parts = (f"{max(end - _SEARCHED_AT_ONCE, 0) + 1}:{end}" for end in ends)
    return sorted({uid for part in parts for uid in client.search(part)})


def _messages(client: Any, folder: str, uids: Sequence[int]) -> Iterator[Delivered]:
    for start in range(0, len(uids), _BATCH_MESSAGES):
        sizes = _fetch(client, uids[start : start + _BATCH_MESSAGES], ["RFC822.SIZE"])
        batches: list[list[int]] = [[]]
        bytes_left = _BATCH_BYTES
        for uid, fields in sizes.items():
            if (bytes_left := bytes_left - fields[b"RFC822.SIZE"]) < 0:
                batches.append([])
                bytes_left = _BATCH_BYTES - fields[b"RFC822.SIZE"]
            batches[-1].append(uid)
        for batch in filter(None, batches):
            # Without PEEK, fetching marks a message as read.
            fetched = _fetch(client, batch, ["FLAGS", "INTERNALDATE", "BODY.PEEK[]"])
            for uid, fields in fetched.items():
                flags = "".join(_FLAGS.get(flag.lower(), "") for flag in fields[b"FLAGS"])
                contents = describe_as_served(fields[b"BODY[]"] or b"")
                date = fields[b"INTERNALDATE"].timestamp()
                yield Delivered(folder, flags, contents, date=date, place=f"UID {uid}")


@contextmanager
def _session(account: Account, password: str, ca_file: StrPath | None) -> Iterator[Any]:
    server = f"{account.host}:{account.port}"
    if not password.isprintable():
        raise UsageError("the password holds a line break or another control character")
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise UsageError(f"cannot use {ca_file} as PEM certificates: {error.strerror}") from error
    try:
        client = IMAPClient(
            account.host,
            account.port,
            ssl=not account.starts_plain,
            ssl_context=context,
            timeout=_TIMEOUT_SECONDS,
        )
        try:
            client.normalise_times = False
            if account.starts_plain:
                client.starttls(context)
            # LOGIN can carry only ASCII.
            log_in = client.login if (account.user + password).isascii() else client.plain_login
            log_in(account.user, password)
            yield client
            client.logout()
        finally:
            with suppress(OSError):
                client.shutdown()
    except ssl.SSLCertVerificationError as error:
        raise UsageError(
            f"the certificate of {server} is not trusted ({error.verify_message}); for a private "
            "authority, pass --ca-file"
        ) from error
    except LoginError as error:
        raise UsageError(f"{server} refused the login of {account.user}") from error
    except (OSError, UnicodeError, IMAPClientError) as error:
        raise UsageError(tidy(f"cannot read from {server} over TLS: {error}")) from error
