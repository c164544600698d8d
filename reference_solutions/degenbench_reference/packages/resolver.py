"""An exhaustive search for the sets of packages that meet a request."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from degenbench.formats import DebianPackage, DebianRelation

_Groups = tuple[tuple[DebianRelation, ...], ...]


def resolve(
    available: Iterable[DebianPackage], wanted: Mapping[str, str | None]
) -> Iterator[dict[str, str]]:
    """Yield each way to install `wanted` with what it depends on, as versions by name.

    `wanted` gives a version for each name, or None for any. Earlier alternatives and earlier
    packages are tried first. The packages must be of one architecture.
    """
    known_as = defaultdict(list)
    for package in dict.fromkeys(available):
        for name in {package.name, *(provided.name for provided in package.provides)}:
            known_as[name].append(package)
    requested = tuple(
        (DebianRelation(name, "=", version) if version else DebianRelation(name),)
        for name, version in wanted.items()
    )
    seen = set()
    stack: list[tuple[dict[str, DebianPackage], _Groups]] = [({}, requested)]
    while stack:
        chosen, groups = stack.pop()
        unmet = tuple(group for group in groups if not _is_met(group, chosen, known_as))
        if unmet:
            # The narrowest choice first, which finds a dead end before the search branches.
            options = min((_options(group, chosen, known_as) for group in unmet), key=len)
            stack += [({**chosen, p.name: p}, unmet + p.depends) for p in reversed(options)]
        elif (graph := frozenset((p.name, p.version) for p in chosen.values())) not in seen:
            seen.add(graph)
            yield dict(sorted(graph))


def _is_met(
    group: Iterable[DebianRelation],
    chosen: Mapping[str, DebianPackage],
    known_as: Mapping[str, list[DebianPackage]],
) -> bool:
    return any(
        chosen.get(package.name) is package and package.meets(relation)
        for relation in group
        for package in known_as[relation.name]
    )


def _options(
    group: Iterable[DebianRelation],
    chosen: Mapping[str, DebianPackage],
    known_as: Mapping[str, list[DebianPackage]],
) -> list[DebianPackage]:
    return [
        package
        for relation in group
        for package in known_as[relation.name]
        if package.name not in chosen
        and package.meets(relation)
        and not any(package.excludes(other) or other.excludes(package) for other in chosen.values())
    ]
