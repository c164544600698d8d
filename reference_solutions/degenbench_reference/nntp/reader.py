"""Browsing newsgroups frugally: overviews, headers, and what was posted at a certain time."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from itertools import groupby
from statistics import median_low
from typing import NamedTuple

from nntp import NNTPError

from degenbench import DegenbenchError
from degenbench_reference.nntp.client import MESSAGE_ID, RawClient
from degenbench_reference.nntp.exchange import Exchange, cause_of
from degenbench_reference.nntp.server import Server

# Posters' clocks are often slow, while servers refuse dates far in the future. So the latest of a
# few articles dates a place; if it errs, more is read and nothing is lost.
_PROBE = 3
_STRETCH = 16
_LONGEST_STRETCH = 4096
_ABSENT = ("411", "420", "423", "430")


class Summary(NamedTuple):
    """A line of an overview. `date` is in seconds since 1970, or None if it is unreadable."""

    number: int
    subject: str
    poster: str
    date: float | None
    message_id: str
    size: int


class Retrieval(NamedTuple):
    """An article or its head, still dot-stuffed and with its terminator."""

    exchange: Exchange
    block: bytes


def seconds(date: str) -> float | None:
    """The time in a Date header."""
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


class Reader:
    """Asks the first server, and the others for what that lacks. They must number alike."""

    def __init__(self, servers: Mapping[str, Server]) -> None:
        self._servers = servers
        self._clients: dict[str, RawClient] = {}
        self._selected: dict[str, str] = {}
        self._first = next(iter(servers))

    def close(self) -> None:
        """Close every connection."""
        for client in self._clients.values():
            client.close()

    def groups(self) -> list[str]:
        """The names of all groups."""
        return [line.split()[0] for line in _lines(self._ask(self._first, "LIST")[1])]

    def numbers(self, group: str) -> range:
        """From the group's first article to its last, on any server, since one may lag."""
        spans = []
        for name in self._servers:
            reply = self._select(name, group)
            words = reply.split()
            if words[0] == "211" and len(words) >= 4 and (words[2] + words[3]).isdecimal():
                spans.append((int(words[2]), int(words[3])))
            elif name == self._first:
                raise DegenbenchError(f"{name} does not carry {group}: {reply}")
        return range(min(low for low, _ in spans), max(high for _, high in spans) + 1)

    def retrieve(self, verb: str, message_id: str) -> Retrieval | None:
        """`ARTICLE` or `HEAD`, from the first server that has it."""
        for name in self._servers:
            reply, block = self._ask(name, f"{verb} {message_id}")
            if block:
                return Retrieval(Exchange(name, message_id, reply, None), block)
        return None

    def overview(self, group: str, numbers: range) -> list[Summary]:
        """Of these articles, whichever server has them."""
        found: dict[int, Summary] = {}
        for name in self._servers:
            lacking = enumerate(number for number in numbers if number not in found)
            runs = [[n for _, n in run] for _, run in groupby(lacking, lambda p: p[1] - p[0])]
            for run in runs:
                found |= {s.number: s for s in self._over(name, group, run[0], run[-1])}
        return [found[number] for number in sorted(found)]

    def between(self, group: str, since: float, until: float) -> Iterator[Summary]:
        """What is dated within a span. Articles are numbered as they arrive, so this bisects."""
        numbers = self.numbers(group)
        low, high = numbers.start, numbers.stop
        while high - low > _STRETCH:
            middle = (low + high) // 2
            date = self._probe(group, middle, high)
            low, high = (low, middle) if date is None or date >= since else (middle, high)
        start = low
        while low < numbers.stop:
            # The longer the span turns out to be, the more is asked for at once.
            size = min(max(_STRETCH, (low - start) // 4), _LONGEST_STRETCH)
            stretch = self.overview(group, range(low, min(low + size, numbers.stop)))
            yield from (s for s in stretch if s.date is not None and since <= s.date <= until)
            if (dates := _dates(stretch)) and median_low(dates) > until:
                return
            low += size

    def _probe(self, group: str, low: int, high: int) -> float | None:
        """The date of the first articles from `low` on, looking further where there are gaps."""
        size, dates = _PROBE, list[float]()
        while low < high and len(dates) < _PROBE:
            dates += _dates(self._over(self._first, group, low, min(low + size, high) - 1))
            low, size = low + size, min(2 * size, _LONGEST_STRETCH)
        return max(dates[:_PROBE], default=None)

    def _over(self, name: str, group: str, first: int, last: int) -> list[Summary]:
        if self._selected.get(name) != group and not self._select(name, group).startswith("211"):
            return []
        # More servers know XOVER than OVER, its name in RFC 3977.
        rows = (line.split("\t") for line in _lines(self._ask(name, f"XOVER {first}-{last}")[1]))
        return [
            Summary(
                int(r[0]), r[1], r[2], seconds(r[3]), r[4], int(r[6]) if r[6].isdecimal() else 0
            )
            for r in rows
            if len(r) > 6 and r[0].isdecimal() and MESSAGE_ID.fullmatch(r[4])
        ]

    def _select(self, name: str, group: str) -> str:
        reply, _ = self._ask(name, f"GROUP {group}")
        if reply.startswith("211"):
            self._selected[name] = group
        return reply

    def _ask(self, name: str, command: str) -> tuple[str, bytes]:
        with _blaming(name):
            if name not in self._clients:
                self._clients[name] = RawClient(self._servers[name])
                self._clients[name].connect()
            reply, block = self._clients[name].exchange(command)
        if not reply.startswith(("2", *_ABSENT)):
            raise DegenbenchError(f"{name} answered {command.split()[0]} with {reply}")
        return reply, block


@contextmanager
def _blaming(server: str) -> Iterator[None]:
    try:
        yield
    except (NNTPError, OSError) as error:
        raise DegenbenchError(f"{server}: {cause_of(error)}") from error


def _dates(summaries: list[Summary]) -> list[float]:
    return [each.date for each in summaries if each.date is not None]


def _lines(block: bytes) -> list[str]:
    return block.decode(errors="replace").split("\r\n")[:-2]
