"""The packages among which the smallest change must be found.

The requested programs need interfaces, each of which several providers offer. A provider needs
libraries, and a library drags along its twin of the other architecture and what it breaks. So each
provider stands for a set of slots that must change, and the task is to cover the interfaces with
the smallest union of such sets. That is solved here, before any of it is spelt as relations.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from degenbench.kit import Stream
from degenbench_kits.packages.generate.upgrade.server import AGES, MIDDLE, NEW, OLD, Server
from degenbench_kits.packages.shared.files import Versions
from degenbench_kits.packages.shared.upgrade import FOREIGN, NATIVE, slot_of

_LEVELS = {"enough": " (= 2.{})", "low": " (= 1.{})", "unversioned": ""}
_BOTH = (NATIVE, FOREIGN)


@dataclass(frozen=True)
class _Library:
    name: str
    installed: tuple[str, ...]
    """The architectures for which it is there, at its old version."""
    rider: str
    """An installed package that its newest version breaks, if any."""
    is_rider_held: bool


@dataclass(frozen=True)
class _Provider:
    name: str
    age: int
    architecture: str
    is_foreign: bool
    """Whether it has `Multi-Arch: foreign`."""
    offers: Mapping[str, str]
    needs: Mapping[_Library, int]
    conflicts: str

    def changes(self) -> list[tuple[str, str, int]]:
        """The name, architecture and least age of all that must change for it."""
        found = [(self.name, self.architecture, self.age)]
        own = FOREIGN if self.architecture == FOREIGN else NATIVE
        for library, age in self.needs.items():
            there = {*library.installed}
            moved = {own} - there if age == OLD else {own} | there
            found += [(library.name, each, age) for each in sorted(moved)]
            if age == NEW and library.rider:
                found.append((library.rider, NATIVE, NEW))
        return found

    def is_usable(self, strict: Sequence[str]) -> bool:
        """`strict` are the interfaces whose low versions a requested program breaks."""
        return (
            (self.architecture != FOREIGN or self.is_foreign)
            and not any(self.offers.get(name) == "low" for name in strict)
            and not any(each.is_rider_held and age == NEW for each, age in self.needs.items())
        )


def add_graph(server: Server, count: int, stream: Stream) -> tuple[Versions, Versions]:
    """Returns a smallest change, and the larger one that the newest providers allow."""
    interfaces = [server.name("{}-api") for _ in range(count)]
    names = [server.name(stream.choice(("{}-backend", "{}-engine"))) for _ in range(2 * count)]
    libraries = [_library(server, stream) for _ in range(3 * count)]
    strict = stream.sample(interfaces, 2)
    while True:
        providers = [p for n in names for p in _providers(n, names, interfaces, libraries, stream)]
        usable = [each for each in providers if each.is_usable(strict)]
        best, newest, native = (
            _cover(interfaces, options)
            for options in (
                usable,
                [each for each in usable if each.age == NEW],
                [each for each in usable if each.architecture != FOREIGN],
            )
        )
        # Neither shortcut may reach the optimum, though each gives a sound machine.
        if best and len(_ages(best)) < min(len(_ages(newest)), len(_ages(native))):
            break
    for library in libraries:
        _add_library(server, library, stream)
    extras = [_add_bystander(server, libraries, stream) for _ in range(9 * count)]
    for provider in providers:
        _add_provider(server, provider, extras, stream)
    for interface in interfaces:
        name = server.name(stream.choice(("{}-cli", "{}-web", "{}-tools")))
        needs = {
            "Depends": [f"{interface} (>= 2)"],
            "Breaks": [f"{interface} (<< 2)"] * (interface in strict),
        }
        for age in (OLD, NEW):
            server.offer(name, age, needs if age == NEW else {})
        server.install(name)
        server.request(name)
    _add_skewed_library(server)
    first, second = (
        {slot: server.builds[slot, age].version for slot, age in _ages(cover).items()}
        for cover in (best, newest)
    )
    return first, second


def _library(server: Server, stream: Stream) -> _Library:
    installed = stream.choice(((), (NATIVE,), (NATIVE,), _BOTH, _BOTH))
    rider = server.name("{}-utils") if installed and stream.chance(0.5) else ""
    return _Library(server.name("lib{}"), installed, rider, bool(rider) and stream.chance(0.2))


def _providers(
    name: str, names: list[str], interfaces: list[str], libraries: list[_Library], stream: Stream
) -> list[_Provider]:
    architecture = stream.choice((NATIVE, NATIVE, "all", FOREIGN))
    is_foreign = stream.chance(0.7)
    levels = (*["enough"] * 6, "low", "unversioned")
    return [
        _Provider(
            name,
            age,
            architecture,
            is_foreign,
            {each: stream.choice(levels) for each in stream.sample(interfaces, 3)},
            {each: stream.choice(AGES) for each in stream.sample(libraries, stream.between(3, 4))},
            stream.choice([each for each in names if each != name]) if stream.chance(0.3) else "",
        )
        for age in (MIDDLE, NEW)
    ]


def _ages(cover: Sequence[_Provider]) -> dict[str, int]:
    """The age of each slot that changes. A library has one age for both architectures."""
    changes = [change for provider in cover for change in provider.changes()]
    ages = {name: age for name, _, age in sorted(changes, key=lambda change: change[2])}
    return {slot_of(name, architecture): ages[name] for name, architecture, _ in changes}


def _cover(interfaces: Sequence[str], options: Sequence[_Provider]) -> list[_Provider]:
    """The providers that change the fewest slots, or none if they cannot cover the interfaces."""
    priced = [(each, frozenset(_ages([each]))) for each in options]
    offering = {
        name: [pair for pair in priced if pair[0].offers.get(name) == "enough"]
        for name in interfaces
    }
    best: list[_Provider] = []
    least = sum(len(slots) for _, slots in priced) + 1

    def extend(chosen: list[_Provider], changed: frozenset[str], left: list[str]) -> None:
        nonlocal best, least
        if not left:
            best, least = chosen, len(changed)
            return
        for each, slots in offering[left[0]]:
            if len(more := changed | slots) < least and not any(
                each.name in (other.name, other.conflicts) or each.conflicts == other.name
                for other in chosen
            ):
                extend([*chosen, each], more, [n for n in left if each.offers.get(n) != "enough"])

    extend([], frozenset(), sorted(interfaces, key=lambda name: len(offering[name])))
    return best


def _add_library(server: Server, library: _Library, stream: Stream) -> None:
    name, rider = library.name, library.rider
    for architecture in _BOTH:
        for age in AGES:
            breaks = [server.relation(rider, "<<", NEW)] if rider and age == NEW else []
            fields = {"Multi-Arch": ["same"], "Breaks": breaks}
            server.offer(name, age, fields, architecture=architecture)
    for architecture in library.installed:
        server.install(name, architecture=architecture, automatic=stream.chance(0.8))
    if rider:
        for age in (OLD, NEW):
            server.offer(rider, age, {"Depends": [server.relation(name, ">=", OLD)]})
        server.install(rider).held = library.is_rider_held


def _add_bystander(server: Server, libraries: list[_Library], stream: Stream) -> str:
    """A package that need not change, though an installed one has a newer version."""
    name = server.name(stream.choice(("{}-utils", "{}-cli", "{}-web", "{}-tools")))
    needs = stream.sample(libraries, stream.between(1, 2))
    is_installed = all(each.installed for each in needs) and stream.chance(0.3)
    for age in (OLD, NEW) if is_installed else (NEW,):
        server.offer(name, age, {"Depends": [server.relation(n.name, ">=", age) for n in needs]})
    if is_installed:
        server.install(name, automatic=stream.chance(0.3))
    return name


def _add_provider(server: Server, provider: _Provider, extras: list[str], stream: Stream) -> None:
    fields = {
        "Multi-Arch": ["foreign"] * provider.is_foreign,
        "Provides": [
            name + _LEVELS[level].format(stream.between(0, 9))
            for name, level in provider.offers.items()
        ],
        "Depends": [server.relation(each.name, ">=", age) for each, age in provider.needs.items()],
        "Recommends": stream.sample(extras, stream.between(0, 2)),
        "Conflicts": [provider.conflicts] * bool(provider.conflicts),
    }
    server.offer(provider.name, provider.age, fields, architecture=provider.architecture)


def _add_skewed_library(server: Server) -> None:
    """A library of which only the native twin is new, so that neither can be configured."""
    name = server.name("lib{}")
    for architecture in _BOTH:
        for age in (OLD, MIDDLE):
            server.offer(name, age, {"Multi-Arch": ["same"]}, architecture=architecture)
    server.install(name, state="unpacked")
    server.install(name, architecture=FOREIGN)
    server.forced[slot_of(name, FOREIGN)] = server.version(name, MIDDLE)
