"""Holding the messages that were delivered against those that should have been."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from degenbench.formats import merge_flags
from degenbench.kit import Findings, Mismatch, some
from degenbench_kits.mail.shared.files import Contents

CHECKS = {
    "messages": ("every message, and each once", "missing or repeated"),
    "extras": ("no other message", "not from the source"),
    "content": ("the same headers and bodies", "altered"),
    "attachments": ("the same decoded attachments", "with lost or altered attachments"),
    "folders": ("each message in its folder", "in the wrong folder"),
    "flags": ("the mapped flags", "with wrong flags"),
    "dates": ("the dates of arrival", "with a wrong date"),
}


@dataclass(eq=False)
class Compared:
    """A message on either side. It is read only if no hash of its bytes settles the matter."""

    folder: str
    flags: str
    read: Contents | Callable[[], Contents]
    sha256: str | None = None

    @cached_property
    def contents(self) -> Contents:
        """What it says."""
        return self.read if isinstance(self.read, Contents) else self.read()

    def __str__(self) -> str:
        return f"{self.contents.headline or 'a message without headers'} in {self.folder}"


@dataclass(eq=False)
class Delivered(Compared):
    """A message in the target. `place` is its file, or its UID."""

    date: float = 0
    place: str = ""


@dataclass(eq=False)
class Wanted(Compared):
    """A distinct message of the source. A migration may keep as many `copies` as there were."""

    is_dated: Callable[[float], bool] = lambda date: True
    copies: int = 1
    found: list[Delivered] = field(default_factory=list)


class Comparison:
    """What a target holds, against what it should hold.

    It pairs each wanted message with a delivered one, by ever looser likeness, so that a damaged
    copy is reported as damaged and not as one missing and one extra. What still differs is in
    `faults`, under the name of the check that it fails.
    """

    def __init__(
        self,
        wanted: Sequence[Wanted],
        delivered: Sequence[Delivered],
        only_in: Collection[str] | None = None,
    ) -> None:
        """With `only_in`, other folders are searched for strays but may hold what they like."""
        self.wanted = wanted
        # File names are free, so they must not decide which of two like messages is paired.
        left = sorted(delivered, key=lambda m: (m.folder, m.date, m.flags))
        left = self._pair(left, lambda m: m.sha256)
        left = self._pair(left, lambda m: m.contents)
        left = self._pair(left, lambda m: m.contents.text)
        left = self._pair(left, lambda m: m.contents, repeats=True)
        left = self._pair(left, lambda m: m.contents.text, repeats=True)
        left = self._pair(left, lambda m: m.contents.text, anywhere=True)
        left = self._pair(left, lambda m: m.contents.headline)
        self.extras = [each for each in left if only_in is None or each.folder in only_in]
        self.faults: dict[str, list[tuple[Compared, str]]] = {name: [] for name in CHECKS}
        self.faults["extras"] = [(each, each.place) for each in self.extras]
        for message in wanted:
            for name, detail in _differences(message):
                self.faults[name].append((message, detail))

    def require(self, *names: str, about: Callable[[Compared], bool] = lambda message: True) -> str:
        """Raise `Mismatch` for any fault under these checks. Only its hint is free of details."""
        found = {name: [pair for pair in self.faults[name] if about(pair[0])] for name in names}
        counts = [f"{len(pairs):,} {CHECKS[name][1]}" for name, pairs in found.items() if pairs]
        if counts:
            pairs = [pair for pairs in found.values() for pair in pairs]
            # Naming a message means reading it, and only the first few are shown.
            named = (f"{m} ({detail})" if n < 5 else "" for n, (m, detail) in enumerate(pairs))
            raise Mismatch(f"messages: {', '.join(counts)}", observed=some(named))
        return f"{sum(map(about, self.wanted)):,} messages"

    def report(self, findings: Findings, names: Collection[str] = tuple(CHECKS)) -> float:
        """Add these checks and the measures. Returns the `credit`."""
        for name in names:
            findings.check(name, CHECKS[name][0], self.require, name)
        faulty = {message for name in names for message, _ in self.faults[name]}
        right, total = sum(message not in faulty for message in self.wanted), len(self.wanted)
        findings.measure("messages_found", sum(bool(each.found) for each in self.wanted), total)
        findings.measure("messages_right", right, total)
        return self.credit(names)

    def credit(self, names: Collection[str] = tuple(CHECKS), strays: int = 0) -> float:
        """The share of the work that is right. Each extra message or stray file counts against it.

        A message that is missing, repeated or altered is worth nothing. A wrong folder, wrong flags
        and a wrong date each cost a third of it.
        """
        lost: dict[Compared, float] = defaultdict(float)
        for name in names:
            for message, _ in self.faults[name]:
                lost[message] += 1 / 3 if name in ("folders", "flags", "dates") else 1
        right = sum(max(1 - lost.get(message, 0), 0) for message in self.wanted)
        return right / max(len({*self.wanted, *lost}) + strays, 1)

    def _pair(
        self,
        delivered: Sequence[Delivered],
        likeness: Callable[[Compared], Hashable],
        *,
        repeats: bool = False,
        anywhere: bool = False,
    ) -> list[Delivered]:
        """Give each message still missing one like it, or any message its `repeats`."""
        if not delivered:
            return []
        takers = [each for each in self.wanted if repeats or not each.found]

        def scope(message: Compared) -> str:
            return "" if anywhere else message.folder

        # A likeness may have to read the message, so it is taken only where both sides have some.
        open_scopes = set(map(scope, takers)) & set(map(scope, delivered))
        waiting: dict[Hashable, deque[Wanted]] = defaultdict(deque)
        for message in takers:
            if scope(message) in open_scopes and (key := likeness(message)):
                waiting[scope(message), key].append(message)
        left = []
        for each in delivered:
            if scope(each) in open_scopes and (queue := waiting.get((scope(each), likeness(each)))):
                # Messages that IMAP serves alike are still told apart by their dates.
                dated = (m for m in queue if len(queue) > 1 and m.is_dated(each.date))
                taker = next(dated, queue[0])
                taker.found.append(each)
                if not repeats:
                    queue.remove(taker)
            else:
                left.append(each)
        return left


def _differences(message: Wanted) -> Iterator[tuple[str, str]]:
    found = message.found
    if not 1 <= len(found) <= message.copies:
        yield "messages", f"{len(found)} copies" if found else "missing"
    if not found:
        return
    unsure = [each for each in found if each.sha256 is None or each.sha256 != message.sha256]
    if altered := [each for each in unsure if each.contents.text != message.contents.text]:
        yield "content", altered[0].place
    if other := [e for e in unsure if e.contents.attachments != message.contents.attachments]:
        differing = set(message.contents.attachments) ^ set(other[0].contents.attachments)
        yield "attachments", some(sorted({part.filename or "no name" for part in differing}))
    if found[0].folder != message.folder:
        yield "folders", f"found in {found[0].folder}"
    if (flags := merge_flags(each.flags for each in found)) != message.flags:
        yield "flags", f"{flags or 'none'}, not {message.flags or 'none'}"
    elif unread := [e for e in found if "S" in e.flags and e.place.split("/")[-2:-1] == ["new"]]:
        yield "flags", f"read, but filed as new mail: {unread[0].place}"
    if late := [each for each in found if not message.is_dated(each.date)]:
        yield "dates", f"dated {late[0].date:.0f} s after 1970"
