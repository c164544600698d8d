"""What a spool holds: its groups, and the articles in them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from degenbench_kits.nntp.shared.files import GROUP, StoredArticle

Read = Callable[[int, int], bytes]
"""Takes an offset and a size."""


class Held(NamedTuple):
    """An article, and what reads the store in which it lies."""

    entry: StoredArticle
    read: Read


class Group(NamedTuple):
    """A newsgroup. `at` gives None for those of its numbers that are `lacking` here."""

    description: str
    numbers: range
    lacking: frozenset[int]
    at: Callable[[int], Held | None]

    def among(self, wanted: range) -> Iterator[int]:
        """The numbers of the articles that it has in a range."""
        both = range(max(wanted.start, self.numbers.start), min(wanted.stop, self.numbers.stop))
        return (number for number in both if number not in self.lacking)


class Spool(NamedTuple):
    """The groups by name, and the articles by Message-ID."""

    groups: Mapping[str, Group]
    find: Callable[[str], Held | None]
    mistaken_for: Mapping[str, str]
    """The Message-ID of what the spool sends in place of some articles."""
    most_bytes: int | None = None
    """An overview need not go on beyond this size, since the quota would cut it off."""


def of_one_group(
    articles: Sequence[StoredArticle], read: Read, mistaken_for: Mapping[str, str]
) -> Spool:
    """The spool of a task with a catalog, numbered from 1."""
    held = [Held(article, read) for article in articles]
    group = Group("Station data", range(1, len(held) + 1), frozenset(), lambda n: held[n - 1])
    return Spool({GROUP: group}, {each.entry.message_id: each for each in held}.get, mistaken_for)
