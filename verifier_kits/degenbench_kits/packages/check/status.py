"""dpkg's status file, and the checks that it needs on any machine."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from degenbench.formats import DebianPackage, read_stanzas
from degenbench.kit import Mismatch, some

_GONE = ("not-installed", "config-files")


@dataclass(frozen=True)
class Record:
    """A package that is on the machine, wholly or in part."""

    package: DebianPackage
    held: bool
    state: str
    fields: Mapping[str, str]
    """All but `Status`."""


def read_status(data: bytes) -> list[Record]:
    """Raises `ValueError` for what is no status file."""
    records: dict[tuple[str, str], Record] = {}
    for fields in read_stanzas(data):
        words = fields.pop("status", "").split()
        if len(words) != 3:
            raise ValueError(f"{fields.get('package', 'a stanza')} has no Status of three words")
        if words[2] not in _GONE:
            package = DebianPackage.from_stanza(fields)
            if (package.name, package.architecture) in records:
                raise ValueError(f"{package.name} is recorded twice")
            state = " ".join(words[1:]).removeprefix("ok ")
            record = Record(package, words[0] == "hold", state, fields)
            records[package.name, package.architecture] = record
    return list(records.values())


def is_clean(records: Sequence[Record]) -> str:
    """Every package is fully installed, has what it depends on, and excludes no other."""
    if unfinished := [f"{r.package.name} is {r.state}" for r in records if r.state != "installed"]:
        raise Mismatch(f"dpkg did not finish: {some(unfinished)}")
    if broken := dict.fromkeys(_broken_relations([record.package for record in records])):
        raise Mismatch(some(broken))
    return f"{len(records):,} packages installed, with every relation met"


def is_as_signed(records: Sequence[Record], signed: Iterable[DebianPackage]) -> str:
    """Every package is in a signed index, with the same relations."""
    offers = defaultdict(list)
    for offer in signed:
        offers[offer.name, offer.version, offer.architecture].append(offer)
    unknown: list[str] = []
    edited: list[str] = []
    for package in (record.package for record in records):
        same = offers[package.name, package.version, package.architecture]
        if package not in same:
            (edited if same else unknown).append(f"{package.name}={package.version}")
    faults = {"relations differ from the signed index": edited, "in no signed index": unknown}
    if edited or unknown:
        raise Mismatch(
            "; ".join(f"{what}: {some(names)}" for what, names in faults.items() if names)
        )
    return f"{len(records):,} packages as a signed index has them"


def _native_architecture(packages: Sequence[DebianPackage]) -> str:
    """That of dpkg itself, or else the commonest."""
    own = [package.architecture for package in packages if package.name == "dpkg"]
    counts = Counter(own or (each.architecture for each in packages if each.architecture != "all"))
    return max(counts, key=counts.__getitem__, default="all")


def _broken_relations(packages: Sequence[DebianPackage]) -> Iterator[str]:
    native = _native_architecture(packages)
    known_as = defaultdict(list)
    for package in packages:
        for name in {package.name, *(provided.name for provided in package.provides)}:
            known_as[name].append(package)
    for package in packages:
        for group in package.depends:
            offers = ((other, each) for each in group for other in known_as[each.name])
            if not any(other.serves(package, each, native) for other, each in offers):
                yield f"{package.name} lacks {' | '.join(map(str, group))}"
        for other in known_as[package.name]:
            is_twin = other.name == package.name and other is not package
            if is_twin and (package.multi_arch != "same" or package.version != other.version):
                yield f"{package.name} cannot be installed for several architectures as it is"
        for each in package.conflicts:
            for other in known_as[each.name]:
                if other.name != package.name and other.meets(each):
                    yield f"{package.name} excludes {other.name}"
