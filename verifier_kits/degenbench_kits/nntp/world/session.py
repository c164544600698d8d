"""One client's conversation with a spool: the reader commands of RFC 3977."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import partial

from degenbench_kits.nntp.world.spool import Group, Held, Spool

_MESSAGE_ID = re.compile(r"<[!-=?-~]{1,248}>")
_RANGE = re.compile(r"([0-9]{1,16})(-([0-9]{1,16})?)?")
_OVERVIEW_FIELDS = ("Subject", "From", "Date", "Message-ID", "References")
_RETRIEVAL = {
    "ARTICLE": (220, "article follows"),
    "HEAD": (221, "headers follow"),
    "BODY": (222, "body follows"),
    "STAT": (223, "article exists"),
}
CAPABILITIES = ("VERSION 2", "READER", "OVER MSGID", "LIST ACTIVE NEWSGROUPS OVERVIEW.FMT")


@dataclass(frozen=True)
class Reply:
    """A status line, and the dot-stuffed block after it, if any."""

    status: str
    block: bytes | None = None
    message_id: str | None = None


class _Refusal(Exception):
    """A command ends in this error reply."""


class Session:
    """The state of one connection: the selected group and the current article."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._group_name: str | None = None
        self._current = 0
        # For each command: the fewest and most arguments, and what answers it.
        self._commands: dict[str, tuple[int, int, Callable[..., Reply]]] = {
            **{verb: (0, 1, partial(self._retrieve, verb)) for verb in _RETRIEVAL},
            "DATE": (0, 0, lambda: Reply(f"111 {datetime.now(UTC):%Y%m%d%H%M%S}")),
            "GROUP": (1, 1, self._group),
            "HELP": (0, 0, self._help),
            "LAST": (0, 0, partial(self._step, -1, "422 no previous article")),
            "LIST": (0, 2, self._list),
            "LISTGROUP": (0, 2, self._list_group),
            "MODE": (1, 1, _mode),
            "NEWGROUPS": (2, 3, lambda *_: listing("231 list of new newsgroups follows", [])),
            "NEXT": (0, 0, partial(self._step, 1, "421 no next article")),
            "OVER": (0, 1, self._overview),
            "POST": (0, 0, lambda: Reply("440 posting not permitted")),
            "QUIT": (0, 0, lambda: Reply("205 closing connection")),
            "XOVER": (0, 1, self._overview),
        }

    def knows(self, verb: str) -> bool:
        """Whether it is a command of ours."""
        return verb in self._commands

    def answer(self, verb: str, arguments: Sequence[str]) -> Reply:
        """The reply to one command. `verb` is in capitals."""
        if verb not in self._commands:
            return Reply("500 unknown command")
        fewest, most, handler = self._commands[verb]
        try:
            if not fewest <= len(arguments) <= most:
                raise _Refusal("501 syntax error")
            return handler(*arguments)
        except _Refusal as refusal:
            named = arguments[0] if arguments and _MESSAGE_ID.fullmatch(arguments[0]) else None
            return Reply(str(refusal), message_id=named)

    def _help(self) -> Reply:
        return listing("100 help text follows", sorted(["CAPABILITIES", *self._commands]))

    def _selected(self) -> Group:
        if self._group_name is None:
            raise _Refusal("412 no newsgroup selected")
        return self._spool.groups[self._group_name]

    def _find(self, wanted: str | None) -> tuple[int, Held]:
        """By Message-ID, which gives the number 0; by number; or the current article."""
        if wanted and _MESSAGE_ID.fullmatch(wanted):
            if not (article := self._spool.find(wanted)):
                raise _Refusal("430 no such article")
            return 0, article
        if wanted and not re.fullmatch(r"[0-9]{1,16}", wanted):
            raise _Refusal("501 syntax error")
        group, number = self._selected(), int(wanted) if wanted else self._current
        if number not in group.numbers or not (article := group.at(number)):
            raise _Refusal(
                "423 no article with that number" if wanted else "420 no current article"
            )
        self._current = number
        return number, article

    def _retrieve(self, verb: str, wanted: str | None = None) -> Reply:
        number, (article, read) = self._find(wanted)
        code, text = _RETRIEVAL[verb]
        start = article.head_size + 2 if verb == "BODY" else 0
        end = article.head_size if verb == "HEAD" else article.size
        block = None if verb == "STAT" else read(article.offset + start, end - start)
        named = self._spool.mistaken_for.get(article.message_id, article.message_id)
        return Reply(f"{code} {number} {named} {text}", block, article.message_id)

    def _step(self, direction: int, refusal: str) -> Reply:
        group, number = self._selected(), self._current + direction
        while number in group.numbers and number in group.lacking:
            number += direction
        if number not in group.numbers:
            raise _Refusal(refusal)
        return self._retrieve("STAT", str(number))

    def _group(self, name: str) -> Reply:
        if not (group := self._spool.groups.get(name)):
            raise _Refusal("411 no such newsgroup")
        self._group_name, self._current = name, group.numbers.start
        count = len(group.numbers) - len(group.lacking)
        return Reply(f"211 {count} {group.numbers.start} {group.numbers.stop - 1} {name}")

    def _list_group(self, name: str | None = None, span: str = "1-") -> Reply:
        wanted = _range(span)
        if name is None:
            self._selected()
        status = self._group(name or self._group_name or "").status
        return listing(status, map(str, self._selected().among(wanted)))

    def _list(self, keyword: str = "ACTIVE", wildmat: str = "*") -> Reply:
        if keyword.upper() == "OVERVIEW.FMT":
            fields = [*(f"{name}:" for name in _OVERVIEW_FIELDS), ":bytes", ":lines"]
            return listing("215 order of fields follows", fields)
        if keyword.upper() not in ("ACTIVE", "NEWSGROUPS"):
            raise _Refusal("501 unknown keyword")
        lines = (
            f"{name} {group.numbers.stop - 1} {group.numbers.start} n"
            if keyword.upper() == "ACTIVE"
            else f"{name}\t{group.description}"
            for name, group in self._spool.groups.items()
            if _matches(name, wildmat)
        )
        return listing("215 list of newsgroups follows", lines)

    def _overview(self, wanted: str | None = None) -> Reply:
        named = wanted if wanted and wanted.startswith("<") else None
        if named or wanted is None:
            lines = [_summary(*self._find(wanted))]
        elif not (lines := list(self._summaries(_range(wanted)))):
            raise _Refusal("423 no articles in that range")
        return listing("224 overview follows", lines, named)

    def _summaries(self, wanted: range) -> Iterator[str]:
        group, size, most = self._selected(), 0, self._spool.most_bytes
        for number in group.among(wanted):
            if most is not None and size > most:
                return
            if article := group.at(number):
                yield (line := _summary(number, article))
                size += len(line)


def _range(span: str) -> range:
    if not (match := _RANGE.fullmatch(span)):
        raise _Refusal("501 syntax error")
    last = int(match[3] or 10**16) if match[2] else int(match[1])
    return range(int(match[1]), last + 1)


def _matches(name: str, wildmat: str) -> bool:
    """The last pattern that matches decides."""
    matching = [p for p in wildmat.split(",") if fnmatchcase(name, p.removeprefix("!"))]
    return bool(matching) and not matching[-1].startswith("!")


def _summary(number: int, held: Held) -> str:
    article, read = held
    head, _, body = read(article.offset, article.size).partition(b"\r\n\r\n")
    fields = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
    fields["Message-ID"] = article.message_id
    size = article.size - (b"\n" + body).count(b"\n.")
    values = [number, *(fields.get(name, "") for name in _OVERVIEW_FIELDS), size, body.count(b"\n")]
    return "\t".join(map(str, values))


def _mode(mode: str) -> Reply:
    return Reply("201 posting prohibited" if mode.upper() == "READER" else "501 unknown mode")


def listing(status: str, lines: Iterable[str], message_id: str | None = None) -> Reply:
    """A reply with lines of text after it."""
    return Reply(status, "".join(f"{line}\r\n" for line in lines).encode(), message_id)
