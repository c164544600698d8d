"""Learning what the records of an unknown journal mean, from archives whose exports are known.

Every reading that reproduces all exports is kept, and they must agree on the other archives.
"""

import stat
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, product

from degenbench import FormatError
from degenbench_reference.archive.recovery.framing import Column, Framing, Record, find_framing
from degenbench_reference.archive.recovery.recovered import MOST_BYTES, Member


@dataclass(frozen=True)
class Listed(Member):
    """A member of which only a listing is left, with a size and no data."""

    size: int = 0


Export = Mapping[str, Member]
_Sample = tuple[list[Record], Export]

_CHANGES = ("append", "revise", "move", "copy")
_SUBSETS = [chosen for count in range(5) for chosen in combinations(_CHANGES, count)]
_ZONE_SECONDS = (900, 1800, 3600, -900, -1800, -3600)
_SERIALS = 1 << 16


@dataclass(frozen=True)
class _Node:
    data: bytes | None
    """None for a folder."""
    history: tuple[tuple[str, bytes], ...]
    """Each operation that led to it, with its header."""

    def header(self, setting: Collection[str]) -> bytes:
        """That of the last operation which either created it or is one of `setting`."""
        return [header for how, header in self.history if how in setting or how not in _CHANGES][-1]


@dataclass(frozen=True)
class _Replay:
    """A reading of the records that gives paths and contents."""

    code: Column
    meanings: Mapping[int, str]
    serial: Column | None
    void: tuple[int, int, int] | None
    """A byte of the header, a bit of it, and that bit's value in the records that count."""

    def tree(self, records: Sequence[Record]) -> dict[str, _Node]:
        """Raises `KeyError` or `zlib.error` where the reading makes no sense."""
        if serial := self.serial:
            # Serial numbers wrap, so they count from half a turn before any one of them.
            origin = serial.of(records[0].header) - _SERIALS // 2
            records = sorted(records, key=lambda each: (serial.of(each.header) - origin) % _SERIALS)
        tree: dict[str, _Node] = {}
        for record in records:
            if not self.void or record.header[self.void[0]] & self.void[1] == self.void[2]:
                _apply(self.meanings[self.code.of(record.header)], record, tree)
        return tree

    def fits(self, samples: Sequence[_Sample]) -> bool:
        """Whether it gives each export's paths and contents."""
        with suppress(KeyError, zlib.error):
            return all(_is_same(self.tree(records), export) for records, export in samples)
        return False


def _is_same(tree: Mapping[str, _Node], export: Export) -> bool:
    def agree(data: bytes | None, member: Member) -> bool:
        if data is None or stat.S_ISDIR(member.mode):
            return data is None and stat.S_ISDIR(member.mode)
        return len(data) == member.size if isinstance(member, Listed) else data == member.data

    return tree.keys() == export.keys() and all(agree(tree[p].data, export[p]) for p in tree)


@dataclass(frozen=True)
class _Stamp:
    """A reading of the headers that gives a mode or a time."""

    setting: Collection[str]
    column: Column
    zone: int = 0
    zone_seconds: int = 0
    epoch: int = 0

    def of(self, node: _Node) -> int:
        header = node.header(self.setting)
        zone = int.from_bytes(header[self.zone : self.zone + 1], signed=True)
        return self.column.of(header) - zone * self.zone_seconds + self.epoch


def read_journals(
    archives: Mapping[str, bytes], exports: Mapping[str, Export]
) -> dict[str, list[Member]]:
    """The members of each archive. `exports` has those of some of them, under the same keys."""
    first = next(iter(exports))
    framing = find_framing([archives[first], *archives.values()], list(exports[first]))
    records = {name: framing.records(data) or [] for name, data in archives.items()}
    samples = [(records[name], export) for name, export in exports.items()]
    answers: list[dict[str, list[Member]]] = []
    for replay in _replays(framing, samples):
        known = [(node, e[path]) for each, e in samples for path, node in replay.tree(each).items()]
        try:
            trees = {name: sorted(replay.tree(each).items()) for name, each in records.items()}
        except (KeyError, zlib.error):
            continue
        for mode, time in product(_modes(framing, known), _times(framing, known)):
            answer = {
                name: [_member(path, node, mode, time) for path, node in tree]
                for name, tree in trees.items()
            }
            if answer not in answers:
                answers.append(answer)
    if len(answers) != 1:
        raise FormatError(f"the exports allow {len(answers)} readings of the format, not one", 0)
    return answers[0]


def _member(path: str, node: _Node, mode: _Stamp, time: _Stamp) -> Member:
    kind = stat.S_IFDIR if node.data is None else stat.S_IFREG
    return Member(path, kind | mode.of(node) & 0o777, time.of(node), node.data or b"")


def _apply(how: str, record: Record, tree: dict[str, _Node]) -> None:
    path, data, step = record.path, record.data, ((how, record.header),)
    if how == "delete":
        for below in _at_or_below(path, tree):
            del tree[below]
    elif how in ("move", "copy"):
        source = data.decode()
        if (old := tree[source]).data is not None:
            old = _Node(old.data, old.history + step)
        for below in _at_or_below(source, tree):
            node = tree.pop(below) if how == "move" else tree[below]
            tree[path + below.removeprefix(source)] = old if below == source else node
    elif how in ("append", "revise"):
        before = tree[path].data or b""
        data = before + data if how == "append" else _inflated(data, before)
        tree[path] = _Node(data, tree[path].history + step)
    else:
        data = _inflated(data, b"") if how == "deflate" else data
        tree[path] = _Node(None if how == "folder" else data, step)


def _at_or_below(top: str, tree: Mapping[str, _Node]) -> list[str]:
    return [path for path in tree if f"{path}/".startswith(f"{top}/")]


def _inflated(data: bytes, dictionary: bytes) -> bytes:
    unpacker = zlib.decompressobj(-15, zdict=dictionary)
    plain = unpacker.decompress(data, MOST_BYTES)
    if not unpacker.eof or unpacker.unused_data:
        raise zlib.error("not one whole stream")
    return plain


def _could_mean(record: Record, paths: Collection[bytes]) -> set[str]:
    if not record.data:
        return {"folder", "delete"}
    if record.data in paths:
        return {"move", "copy"}
    with suppress(zlib.error):
        _inflated(record.data, bytes(1 << 15))
        return {"deflate", "revise", "put", "append"}
    return {"put", "append"}


def _replays(framing: Framing, samples: Sequence[_Sample]) -> list[_Replay]:
    """The readings that fit. A record is taken for void only if nothing else will do."""
    records = [record for each, _ in samples for record in each]
    paths = {record.path.encode() for record in records}
    possible = [_could_mean(record, paths) for record in records]
    codings = []
    for code in framing.columns(1):
        options: dict[int, set[str]] = {}
        for record, could in zip(records, possible, strict=True):
            options[code.of(record.header)] = options.get(code.of(record.header), could) & could
        for meanings in product(*map(sorted, options.values())) if len(options) <= 8 else ():
            if len(set(meanings)) == len(meanings):
                codings.append((code, dict(zip(options, meanings, strict=True))))
    serials = [None, *(c for c in framing.columns(2) if all(_counts(c, r) for r, _ in samples))]

    def fitting(voids: Sequence[tuple[int, int, int] | None]) -> list[_Replay]:
        replays = (
            _Replay(*coding, *rest) for coding in codings for rest in product(serials, voids)
        )
        return [replay for replay in replays if replay.fits(samples)]

    return fitting([None]) or fitting(list(_void_flags(framing, samples)))


def _counts(column: Column, records: Sequence[Record]) -> bool:
    """Whether the column numbers the records, in any order."""
    values = {column.of(record.header) for record in records}
    gaps = sum((value + 1) % _SERIALS not in values for value in values)
    return len(values) == len(records) and gaps == 1


def _void_flags(framing: Framing, samples: Sequence[_Sample]) -> Iterator[tuple[int, int, int]]:
    """The bits that vary, but not among the records that alone account for an exported path."""
    headers, counting = [], []
    for records, export in samples:
        by_path = defaultdict(list)
        for record in records:
            by_path[record.path].append(record.header)
            headers.append(record.header)
        counting += [by_path[path][0] for path in export if len(by_path[path]) == 1]
    for at, bit in product(range(framing.header_size), (1 << shift for shift in range(8))):
        values = {header[at] & bit for header in counting}
        if len(values) == 1 and any(header[at] & bit not in values for header in headers):
            yield at, bit, values.pop()


def _modes(framing: Framing, known: Sequence[tuple[_Node, Member]]) -> Iterator[_Stamp]:
    for setting, column in product(_SUBSETS, framing.columns(2)):
        stamp = _Stamp(setting, column)
        if all(stamp.of(node) & 0o777 == member.mode & 0o777 for node, member in known):
            yield stamp


def _times(framing: Framing, known: Sequence[tuple[_Node, Member]]) -> Iterator[_Stamp]:
    files = [(node, member.mtime) for node, member in known if node.data is not None]
    zones = [(0, 0), *product(range(framing.header_size), _ZONE_SECONDS)]
    for setting, column in product(_SUBSETS, framing.columns(4)):
        plain = _Stamp(setting, column)
        epoch = files[0][1] - plain.of(files[0][0])
        # Zones differ by quarters of an hour.
        if any((mtime - plain.of(node) - epoch) % 900 for node, mtime in files):
            continue
        for zone in zones:
            epoch = files[0][1] - _Stamp(setting, column, *zone).of(files[0][0])
            stamp = _Stamp(setting, column, *zone, epoch)
            if all(stamp.of(node) == mtime for node, mtime in files):
                yield stamp
                # A zone that no export needs is not assumed.
                if not stamp.zone_seconds:
                    break
