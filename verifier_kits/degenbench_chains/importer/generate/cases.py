"""The cases of each step. Each has a witness of the step's rules, and so fails what came before."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from degenbench_chains.importer.generate.mail import (
    FOLDERS,
    Mail,
    Mailbox,
    Post,
    can_hold,
    stamp_of,
)
from degenbench_chains.importer.generate.rules import FLAGS
from degenbench_chains.importer.shared import Client

_SEPARATOR = (
    b"\nFrom gauges@waterworks.example Mon Jan  1 10:00:00 2001\nSubject: Forwarded\n\nHi\n"
)
_ODD_ENDINGS = (
    b"Pegelst\xe4nde, not UTF-8: \xff\xfe\n",
    "Füllstand ändert sich\u2028\x85\x0c\n".encode(),
    b"a line from a PC\r\nand a bare\rFrom here\n",
    b"\n\n",
    b">From the archive\n>>From before\n From the margin\nFrom: a quoted header\n",
)


@dataclass(frozen=True)
class Import:
    """A `Run`, with its collection as values."""

    boxes: Sequence[Mailbox]
    client: Client = ""
    is_killed: bool = False
    is_anew: bool = False


@dataclass(frozen=True)
class Drawn:
    """A `Case`, likewise."""

    name: str
    imports: Sequence[Import]
    is_core: bool = False


def cases_of(step: str, post: Post) -> list[Drawn]:
    """The first is a core case, and fit to be a sample."""
    mixed = [] if step in ("mbox", "resume") else [_mixed(post)]
    return [*_STEPS[step](post), *mixed]


def _once(name: str, *boxes: Mailbox, is_core: bool = False) -> Drawn:
    return Drawn(name, [Import(boxes)], is_core)


def _mbox(post: Post) -> Iterator[Drawn]:
    one, other, empty = post.stream.sample(FOLDERS, 3)
    yield _once("messages", post.box(post.copy()), post.box(folder=one), is_core=True)
    boxes = [post.box(folder=folder) for folder in (one, other, one, *FOLDERS[-2:])]
    yield _once("folders", *boxes, Mailbox("plain", f"{empty}/Empty", []))
    twin, odd = post.copy(), (post.copy(post.mail(ending)) for ending in _ODD_ENDINGS)
    yield _once("bytes", post.box(*odd, twin, twin, post.copy(replace(post.mail(), body=b""))))


def _dialects(post: Post) -> Iterator[Drawn]:
    def box(kind: str, *endings: bytes, is_untidy: bool = False) -> Mailbox:
        copies = (post.copy(post.mail(ending)) for ending in endings)
        return post.box(*copies, kind=kind, is_untidy=is_untidy)

    mboxo = box("mboxo", b"From now on\n>>From the list\n", _SEPARATOR, is_untidy=True)
    mboxrd = box("mboxrd", b"From now on\n>From the list\n>>From before\n> From me\n", _SEPARATOR)
    yield _once("quoting", mboxo, mboxrd, box("plain", b">From the list\n"), is_core=True)
    endings = _SEPARATOR, "Größe\n>From here\n".encode(), b"Content-Length: 3\n\n"
    boxes = box("mboxcl2", *endings), box("mboxcl2", _SEPARATOR, is_untidy=True)
    yield _once("lengths", *boxes, is_core=True)


def _flags(post: Post) -> Iterator[Drawn]:
    copies = (post.copy(flags=flags) for flags in ("", *FLAGS, FLAGS))
    yield _once("marks", post.mbox(*copies), is_core=True)
    every = "".join(letter for _, letter in post.rules.marks.values())
    quoting = post.mail(f"\nStatus: {every}\nX-Status: {every}\n".encode())
    bounce = post.mail()
    bounce = replace(bounce, headers=(f"X-Delivery-Status: {every}", *bounce.headers))
    bounce = bounce.with_header("Subject", f"Subject: Its\n Status: {every}")
    styled = (post.copy(flags="DFRS", style=style) for style in ("upper", "folded", "repeated"))
    yield _once("headers", post.mbox(*styled, post.copy(quoting, ""), post.copy(bounce, "")))


def _duplicates(post: Post) -> Iterator[Drawn]:
    one, two, three = (post.mail() for _ in range(3))
    pairs = (one, "S"), (two, "T"), (one, "F"), (three, "RT"), (two, "S"), (three, "T"), (one, "")
    yield _once("copies", post.mbox(*(post.copy(*pair) for pair in pairs)), is_core=True)
    mail, quoting = post.mail(), post.mail()
    alikes = (
        mail,
        replace(mail, body=mail.body + b"\n"),
        mail.with_header("Subject", "Subject: Again"),
        *(replace(quoting, body=quoting.body + line) for line in (b"Status: R\n", b"Status: O\n")),
    )
    last = post.copy(mail, "FS", "folded"), post.copy(mail, "R", "upper")
    elsewhere = post.box(post.copy(mail), folder=post.stream.choice(FOLDERS))
    yield _once("lookalikes", post.box(*map(post.copy, alikes)), post.mbox(*last), elsewhere)


def _reruns(post: Post) -> Iterator[Drawn]:
    twin = post.copy()
    boxes = [post.box(twin, twin), post.box(post.copy(), folder=post.stream.choice(FOLDERS))]
    again = [Import(boxes), Import(boxes, "reads"), Import(boxes, is_anew=True)]
    yield Drawn("again", again, is_core=True)
    first, *others = _grown(post, boxes)
    third_twin = replace(first, copies=[twin, twin, *first.copies, post.copy(twin.mail)])
    grown = Import([third_twin, *others], "reads")
    yield Drawn("grown", [Import(boxes), grown, Import(boxes, "deletes")], is_core=True)


def _resume(post: Post) -> Iterator[Drawn]:
    # Few messages, since the program is started again after each of its changes.
    def small() -> Mailbox:
        return replace(post.box(), copies=[post.copy(flags="S"), post.copy(flags="")])

    undisturbed = Import([small()], is_killed=True)
    disturbed = Import([small()], "deletes", is_killed=True, is_anew=True)
    yield Drawn("killed", [undisturbed, disturbed], is_core=True)
    grown = replace(box := small(), copies=[post.copy(flags="T"), *box.copies, post.copy()])
    yield Drawn("later_run", [Import([box]), Import([grown], "reads", is_killed=True)])


def _new_format(post: Post) -> Iterator[Drawn]:
    kind, twin = post.rules.steps[-1], post.mail()
    flagged = (post.copy(flags=flags) for flags in ("", "", *FLAGS, "FRS"))
    yield _once("messages", post.box(*flagged, kind=kind, is_untidy=True), is_core=True)
    endings = (*_ODD_ENDINGS, _SEPARATOR, b'<?xml version="1.0"?>\n<plist/>\n')
    odd = [post.copy(post.mail(ending)) for ending in endings]
    copies = [post.copy(twin, "S"), *odd, post.copy(twin, "F")]
    yield _once("bytes", Mailbox(kind, "INBOX", copies))


def _dates(post: Post) -> Iterator[Drawn]:
    yield _once("stamps", post.box(), post.box(folder=post.stream.choice(FOLDERS)), is_core=True)
    moment = post.moment()
    utc, east = stamp_of(moment, 0), stamp_of(moment, -300)
    usable = (
        utc.replace("+0000", "-0000"),
        utc.replace("+0000", "GMT"),
        east.replace("-0500", "EST"),
        f"{east} (local time)",
        re.sub(r"^\w+, (.*):00 ", r"\1 ", east),
        east.replace(" -", "\n -"),
    )
    unusable = "unknown", "Thu, 31 Feb 2019 10:00:00 +0000", None
    mails = [_stamped(post, text, moment) for text in usable]
    mails += (_stamped(post, text, None) for text in unusable)
    yield _once("spellings", post.box(*map(post.copy, mails)))


def _stamped(post: Post, text: str | None, moment: int | None) -> Mail:
    mail = post.mail()
    if post.rules.stamp == "Date":
        mail = mail.with_header("Date", text and f"date: {text}")
        return replace(mail, stamps=(moment, mail.stamps[1]))
    mail = mail.with_header("Received", f"received: by mx (a; b){f'; {text}' if text else ''}")
    return replace(mail, stamps=(mail.stamps[0], moment))


def _trash(post: Post) -> Iterator[Drawn]:
    other = post.stream.choice(FOLDERS)
    boxes = post.mbox(post.copy(flags="T")), post.mbox(post.copy(flags="ST"), folder=other)
    yield _once("deleted", *boxes, is_core=True)
    both, half = post.mail(), post.mail()
    inbox = post.mbox(post.copy(both, "T"), post.copy(half, "T"), post.copy(half, "S"))
    rest = (post.mbox(post.copy(both, "T"), folder=folder) for folder in (other, post.rules.trash))
    yield _once("shared", inbox, *rest)


def _identity(post: Post) -> Iterator[Drawn]:
    one, two = post.mail(), post.mail()
    mails = one, two, post.relayed(one), two.with_header("Subject", "Subject: [list] News")
    yield _once("relayed", post.box(*map(post.copy, mails)), is_core=True)
    mail = post.mail()
    unnamed = replace(post.mail().with_header("Message-ID", None), message_id=None)
    blank = replace(post.mail().with_header("Message-ID", "Message-ID: "), message_id=None)
    shouted = str(mail.message_id).upper()
    alikes = (
        *(mail, mail.with_header("Message-ID", f"message-id:\n\t{mail.message_id} ")),
        replace(mail, body=mail.body + b"Corrected.\n"),
        replace(mail.with_header("Message-ID", f"Message-ID: {shouted}"), message_id=shouted),
        *(unnamed, unnamed, post.relayed(unnamed), blank, post.relayed(blank)),
    )
    yield _once("distinct", post.box(*map(post.copy, alikes)))


def _mixed(post: Post) -> Drawn:
    """All that is in force at once: the same few messages in a mailbox of each kind."""
    shared, quoting, other = post.mail(), post.mail(_SEPARATOR), post.stream.choice(FOLDERS)
    boxes = [post.mbox(post.copy(flags="ST"), post.copy(shared), folder=other)]
    for kind in post.stream.shuffled(post.rules.kinds):
        mails = [shared, post.relayed(shared), *[quoting] * can_hold(kind, quoting)]
        boxes.append(post.box(*map(post.copy, mails), kind=kind, is_untidy=True))
    boxes.append(post.box(post.copy(shared)))
    later = [Import(_grown(post, boxes), "reads")] if "reruns" in post.rules else []
    return Drawn("together", [Import(boxes), *later])


def _grown(post: Post, boxes: Sequence[Mailbox]) -> list[Mailbox]:
    """Each loses a message and gains some, and the others get new flags, dates and formats."""
    grown = []
    for box in boxes:
        kept = [post.copy(it.mail) for it in box.copies[1:]]
        grown.append(post.box(*kept, folder=box.folder, is_untidy=True))
    return [*grown, post.box(folder="Later")]


_STEPS: dict[str, Callable[[Post], Iterator[Drawn]]] = {
    "mbox": _mbox,
    "dialects": _dialects,
    "flags": _flags,
    "duplicates": _duplicates,
    "reruns": _reruns,
    "resume": _resume,
    "mh": _new_format,
    "emlx": _new_format,
    "dates": _dates,
    "trash": _trash,
    "identity": _identity,
}
