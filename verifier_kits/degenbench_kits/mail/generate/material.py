"""A designer's own mail, as messages that can be stored and marked like composed ones."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from degenbench import FormatError, UsageError
from degenbench.formats import MboxCollection, mail_headers
from degenbench.kit import Stream, scratch_folder
from degenbench_kits.mail.generate.compose import YEARS, Composed, Part
from degenbench_kits.mail.generate.store import Store
from degenbench_kits.mail.shared.contents import describe
from degenbench_kits.mail.shared.files import Contents, FlagHeader, Mailbox

_MOST_MESSAGES = 5000
_BOOKKEEPING = re.compile(
    rb"(?im)^(status|content-length|lines|x-(status|keywords|uid|tuid|imapbase|gmail-labels"
    rb"|mozilla-(status2?|keys)))[ \t]*:.*\n([ \t].*\n)*"
)
_BINARY = re.compile(rb"(?i)content-transfer-encoding:\s*binary")


@dataclass(frozen=True)
class Imported(Composed):
    """A message of which only the bytes are known. Its body starts with the empty line."""

    head: bytes

    def whole(self, stored_headers: str = "") -> Part:
        """Headers and body."""
        return Part((self.head, stored_headers, *self.body.pieces))

    def contents(self) -> Contents:
        """Nobody recorded what was attached, so here the checker's reader must say."""
        return describe(self.whole().render())


def own_stores(material: Mapping[str, bytes], style: FlagHeader, stream: Stream) -> Iterator[Store]:
    """A mailbox for each folder of the material. Only mboxrd can hold any message unharmed."""
    for number, (folder, messages) in enumerate(_read(material, stream).items(), start=1):
        mailbox = Mailbox(
            file=f"Imported.sbd/{number}", folder=f"Imported/{folder}", dialect="mboxrd"
        )
        store = Store(mailbox, style, "\n")
        for message in messages:
            store.add(message, stream)
        yield store


def _read(material: Mapping[str, bytes], stream: Stream) -> dict[str, list[Imported]]:
    with scratch_folder() as root:
        for name, data in material.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)
        try:
            source = MboxCollection(root / next(iter(material)) if len(material) == 1 else root)
            if not 0 < source.total <= _MOST_MESSAGES:
                raise UsageError(f"it has {source.total:,} messages, not 1 to {_MOST_MESSAGES:,}")
            found = {
                folder: [
                    _message(b"".join(m.blocks()), m.date, stream) for m, *_ in source.read(folder)
                ]
                for folder in source.folders
            }
        except (FormatError, UsageError) as error:
            fault = str(error).replace(f"{root}/", "").replace(str(root), "the folder")
            raise UsageError(
                f"the material must be an mbox or a folder of them: {fault}"
            ) from error
    return {folder: messages for folder, messages in found.items() if messages}


def _message(data: bytes, date: int | None, stream: Stream) -> Imported:
    """With LF line ends up to any binary part, and without what its old store wrote into it."""
    binary = _BINARY.search(data)
    head, *rest = re.split(rb"(?m)^\r*\n", data, maxsplit=1)
    body = b"".join(rest)
    cut = max(binary.start() - len(data) + len(body), 0) if binary else len(body)
    body = _with_lf(body[:cut]) + body[cut:]
    head = _BOOKKEEPING.sub(b"", _with_lf(head).rstrip(b"\n") + b"\n").lstrip(b"\n")
    headers = mail_headers(head)
    return Imported(
        message_id=headers.get("message-id", ""),
        sender="imported@example.invalid",
        sent=date if date and 0 < date < 1 << 31 else stream.between(*YEARS),
        subject=headers.get("subject", ""),
        body=Part(("\n", body.removesuffix(b"\n") + b"\n")),
        head=head,
    )


def _with_lf(data: bytes) -> bytes:
    return re.sub(rb"(?<!\r)\r+\n", b"\n", data)
