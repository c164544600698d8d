"""An exact search for the fewest changes that make a machine meet a request.

Each name and architecture is a variable whose values are its versions and its absence, and each
relation is a clause. Branch and bound with unit propagation then finds the optimum.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from degenbench.formats import DebianPackage, DebianRelation
from degenbench_reference.packages.pool import slot_of

# A set of values is a mask, whose lowest bit stands for absence.
_ABSENT = 1
_Clause = tuple[tuple[str, int], ...]
"""Holds if any of these slots has one of the values beside it."""


def smallest_change(
    installed: Iterable[DebianPackage],
    available: Iterable[DebianPackage],
    wanted: Iterable[DebianRelation],
    *,
    native: str,
    needed: Collection[str] = (),
    held: Collection[str] = (),
) -> dict[str, DebianPackage | None] | None:
    """What to install, or None to remove, by `name:architecture`. None if nothing will do.

    Packages in `needed` may not be removed and those in `held` not changed; both are named in the
    same way. The architecture `all` counts as `native`.
    """
    there = list(installed)
    problem = _Problem([*there, *available], native)
    start = dict.fromkeys(problem.options, _ABSENT) | dict(map(problem.value_of, there))
    domains = {slot: (2 << len(options)) - 1 for slot, options in problem.options.items()}
    domains |= {slot: domains[slot] & ~_ABSENT for slot in needed}
    domains |= {slot: start[slot] for slot in held}
    user = DebianPackage("", "", native, (), (), ())
    clauses = [*problem.clauses(), *(problem.serving(user, [each]) for each in wanted)]
    best = _Search(clauses, start).run(domains)
    if best is None:
        return None
    return {
        slot: None if mask == _ABSENT else problem.options[slot][mask.bit_length() - 2]
        for slot, mask in best.items()
        if not mask & start[slot]
    }


class _Problem:
    def __init__(self, packages: Iterable[DebianPackage], native: str) -> None:
        self._native = native
        self.options: dict[str, list[DebianPackage]] = defaultdict(list)
        self._known_as = defaultdict(list)
        for package in dict.fromkeys(packages):
            self.options[slot_of(package, self._native)].append(package)
            for name in {package.name, *(each.name for each in package.provides)}:
                self._known_as[name].append(package)

    def value_of(self, package: DebianPackage) -> tuple[str, int]:
        slot = slot_of(package, self._native)
        return slot, 2 << self.options[slot].index(package)

    def serving(self, user: DebianPackage, group: Iterable[DebianRelation]) -> _Clause:
        offers = ((other, each) for each in group for other in self._known_as[each.name])
        return self._masks(o for o, each in offers if o.serves(user, each, self._native))

    def clauses(self) -> Iterator[_Clause]:
        for slot, options in self.options.items():
            for package in options:
                unless = slot, ~self.value_of(package)[1]
                for group in package.depends:
                    yield unless, *self.serving(package, group)
                for other, mask in self._masks(self._clashing(package)):
                    if other != slot:
                        yield unless, (other, ~mask)

    def _clashing(self, package: DebianPackage) -> Iterator[DebianPackage]:
        for each in package.conflicts:
            yield from filter(package.excludes, self._known_as[each.name])
        for twin in self._known_as[package.name]:
            fits = package.multi_arch == twin.multi_arch == "same"
            if twin.name == package.name and not (fits and twin.version == package.version):
                yield twin

    def _masks(self, packages: Iterable[DebianPackage]) -> _Clause:
        masks: dict[str, int] = defaultdict(int)
        for slot, bit in map(self.value_of, packages):
            masks[slot] |= bit
        return tuple(masks.items())


class _Search:
    """A slot keeps its first value while its domain has that, and otherwise costs one change."""

    def __init__(self, clauses: list[_Clause], start: Mapping[str, int]) -> None:
        self._clauses, self._start = clauses, start
        self._about = defaultdict(list)
        for clause in clauses:
            for slot, _ in clause:
                self._about[slot].append(clause)
        self._best: dict[str, int] | None = None
        self._least = len(start) + 1

    def run(self, domains: dict[str, int]) -> dict[str, int] | None:
        self._descend(domains, 0, [], list(self._clauses))
        return self._best

    def _descend(
        self, domains: dict[str, int], cost: int, unmet: list[_Clause], queue: list[_Clause]
    ) -> None:
        start = self._start
        for clause in queue:
            live = [(slot, mask) for slot, mask in clause if domains[slot] & mask]
            if not live:
                return
            if len(live) == 1:
                cost += self._narrow(domains, *live[0], queue)
                if cost >= self._least:
                    return
        unmet = [
            clause
            for clause in dict.fromkeys((*unmet, *queue))
            if not any(not (domains[s] & start[s] or domains[s]) & ~mask for s, mask in clause)
        ]
        if not unmet:
            self._best, self._least = domains, cost
            return
        # Choices among versions that change anyway come last, or each would repeat the search.
        is_free, _, choices = min(
            (any(not domains[slot] & start[slot] for slot, _ in live), len(live), live)
            for live in ([(s, m) for s, m in clause if domains[s] & m] for clause in unmet)
        )
        refused: list[_Clause] = []
        for slot, mask in choices:
            if cost + (not is_free) >= self._least or not domains[slot] & mask:
                continue
            branch, more = dict(domains), list(refused)
            price = self._narrow(branch, slot, mask, more)
            if cost + price < self._least:
                self._descend(branch, cost + price, unmet, more)
            if not domains[slot] & ~mask:
                return
            cost += self._narrow(domains, slot, ~mask, refused)

    def _narrow(self, domains: dict[str, int], slot: str, mask: int, queue: list[_Clause]) -> int:
        """Returns what that costs."""
        before = domains[slot]
        if not before & ~mask:
            return 0
        domains[slot] = before & mask
        queue += self._about[slot]
        return bool(before & ~mask & self._start[slot])
