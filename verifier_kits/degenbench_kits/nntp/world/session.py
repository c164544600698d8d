"""One client's conversation with a spool: the reader commands of RFC 3977."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import partial

from degenbench_kits.nntp.shared.files import GROUP, StoredArticle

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


class Spool:
    """The articles of one spool, numbered from 1. `read` takes an offset and a size.

    `mistaken_for` has the Message-ID of what the spool sends in place of some articles.
    """

    def __init__(
        self,
        articles: Sequence[StoredArticle],
        read: Callable[[int, int], bytes],
        mistaken_for: Mapping[str, str],
    ) -> None:
        self.articles = articles
        self.by_id = {article.message_id: article for article in articles}
        self.read = read
        self.mistaken_for = mistaken_for


class Session:
    """The state of one connection: whether the group is selected, and the current article."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._count = len(spool.articles)
        self._current: int | None = None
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

    def _selected(self) -> int:
        if self._current is None:
            raise _Refusal("412 no newsgroup selected")
        return self._current

    def _find(self, wanted: str | None) -> tuple[int, StoredArticle]:
        """By Message-ID, which gives the number 0; by number; or the current article."""
        if wanted and _MESSAGE_ID.fullmatch(wanted):
            if wanted not in self._spool.by_id:
                raise _Refusal("430 no such article")
            return 0, self._spool.by_id[wanted]
        if wanted and not re.fullmatch(r"[0-9]{1,16}", wanted):
            raise _Refusal("501 syntax error")
        current = self._selected()
        number = int(wanted) if wanted else current
        if not 1 <= number <= self._count:
            raise _Refusal(
                "423 no article with that number" if wanted else "420 no current article"
            )
        self._current = number
        return number, self._spool.articles[number - 1]

    def _retrieve(self, verb: str, wanted: str | None = None) -> Reply:
        number, article = self._find(wanted)
        code, text = _RETRIEVAL[verb]
        start = article.head_size + 2 if verb == "BODY" else 0
        end = article.head_size if verb == "HEAD" else article.size
        block = None if verb == "STAT" else self._spool.read(article.offset + start, end - start)
        named = self._spool.mistaken_for.get(article.message_id, article.message_id)
        return Reply(f"{code} {number} {named} {text}", block, article.message_id)

    def _step(self, direction: int, refusal: str) -> Reply:
        number = self._selected() + direction
        if not 1 <= number <= self._count:
            raise _Refusal(refusal)
        return self._retrieve("STAT", str(number))

    def _group(self, name: str) -> Reply:
        if name != GROUP:
            raise _Refusal("411 no such newsgroup")
        self._current = 1
        return Reply(f"211 {self._count} 1 {self._count} {GROUP}")

    def _numbers(self, span: str) -> range:
        if not (match := _RANGE.fullmatch(span)):
            raise _Refusal("501 syntax error")
        last = int(match[3] or self._count) if match[2] else int(match[1])
        return range(max(int(match[1]), 1), min(last, self._count) + 1)

    def _list_group(self, name: str | None = None, span: str = "1-") -> Reply:
        numbers = self._numbers(span)
        if name is None:
            self._selected()
        return listing(self._group(name or GROUP).status, map(str, numbers))

    def _list(self, keyword: str = "ACTIVE", wildmat: str = "*") -> Reply:
        if keyword.upper() == "OVERVIEW.FMT":
            fields = [*(f"{name}:" for name in _OVERVIEW_FIELDS), ":bytes", ":lines"]
            return listing("215 order of fields follows", fields)
        lines = {"ACTIVE": f"{GROUP} {self._count} 1 n", "NEWSGROUPS": f"{GROUP}\tStation data"}
        if keyword.upper() not in lines:
            raise _Refusal("501 unknown keyword")
        # In a wildmat, the last pattern that matches decides.
        matching = [p for p in wildmat.split(",") if fnmatchcase(GROUP, p.removeprefix("!"))]
        is_listed = bool(matching) and not matching[-1].startswith("!")
        return listing("215 list of newsgroups follows", [lines[keyword.upper()]] * is_listed)

    def _overview(self, wanted: str | None = None) -> Reply:
        named = wanted if wanted and wanted.startswith("<") else None
        if named or wanted is None:
            found = [self._find(wanted)]
        else:
            numbers = self._numbers(wanted)
            self._selected()
            found = [(number, self._spool.articles[number - 1]) for number in numbers]
        if not found:
            raise _Refusal("423 no articles in that range")
        return listing("224 overview follows", (self._summary(*pair) for pair in found), named)

    def _summary(self, number: int, article: StoredArticle) -> str:
        head, _, body = self._spool.read(article.offset, article.size).partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        fields["Message-ID"] = article.message_id
        size = article.size - (b"\n" + body).count(b"\n.")
        values = [
            number,
            *(fields.get(name, "") for name in _OVERVIEW_FIELDS),
            size,
            body.count(b"\n"),
        ]
        return "\t".join(map(str, values))


def _mode(mode: str) -> Reply:
    return Reply("201 posting prohibited" if mode.upper() == "READER" else "501 unknown mode")


def listing(status: str, lines: Iterable[str], message_id: str | None = None) -> Reply:
    """A reply with lines of text after it."""
    return Reply(status, "".join(f"{line}\r\n" for line in lines).encode(), message_id)
