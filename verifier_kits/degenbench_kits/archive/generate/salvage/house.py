"""A seed's own archive format: a journal of operations on a tree, with no checksum."""

import zlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from degenbench.kit import Stream
from degenbench_kits.archive.generate.layers import Layer
from degenbench_kits.archive.generate.writers import Member
from degenbench_kits.archive.variant import Quirk

_CHANGES = ("append", "revise", "move", "copy")
_OPERATIONS = ("folder", "put", "deflate", "delete", *_CHANGES)
# The Unix times of 1970, 1904, 1980 and 1990.
_EPOCHS = (0, -2_082_844_800, 315_532_800, 631_152_000)
_SERIALS = 1 << 16


@dataclass(frozen=True)
class Record:
    """One operation. `member` has its path, mode and time, and the data that it brings."""

    operation: str
    member: Member
    operand: bytes
    """The data as stored, or the path to move or copy from."""
    zone: int
    serial: int
    is_void: bool


@dataclass(frozen=True, kw_only=True)
class Format:
    """The layout of the records, and what they mean."""

    mark: bytes
    preamble: int
    widths: Mapping[str, int]
    """The fields of a record's header, in their order."""
    order: Literal["little", "big"]
    alignment: int
    size_counts_all: bool
    codes: Mapping[str, int]
    set_time: Collection[str]
    set_mode: Collection[str]
    epoch: int
    zone_seconds: int
    home_zone: int
    void_bit: int
    wraps: bool

    @classmethod
    def drawn(cls, stream: Stream) -> Self:
        """Any of the formats."""
        widths = {"operation": 1, "flags": 1, "zone": 1, "serial": 2, "mode": 2, "time": 4}
        widths |= {"name": stream.between(1, 2), "size": stream.between(2, 4)}
        widths |= {"owner": stream.between(0, 2)}
        return cls(
            mark=bytes([stream.between(0xD0, 0xEF)]) + stream.token(3).upper().encode(),
            preamble=stream.choice((4, 8, 12)),
            widths=dict(stream.shuffled(widths.items())),
            order="little" if stream.chance(0.5) else "big",
            alignment=stream.choice((1, 2, 4, 8)),
            size_counts_all=stream.chance(0.5),
            codes=dict(zip(_OPERATIONS, stream.sample(range(1, 32), 8), strict=True)),
            set_time=stream.sample(_CHANGES, stream.between(1, 3)),
            set_mode=stream.sample(_CHANGES, stream.between(1, 3)),
            epoch=stream.choice(_EPOCHS),
            zone_seconds=stream.choice((900, 1800, 3600)),
            home_zone=stream.between(1, 4),
            void_bit=1 << stream.between(0, 7),
            wraps=stream.chance(0.5),
        )

    def packed(self, records: Sequence[Record], stream: Stream) -> bytes:
        """The archive's bytes. The owner and the other flags mean nothing for the tree."""
        data = bytearray(self.mark + len(records).to_bytes(self.preamble, self.order))
        for record in records:
            name = record.member.name.encode()
            before = sum(self.widths.values()) + len(name) if self.size_counts_all else 0
            noise = stream.between(0, 255) & ~self.void_bit
            values = {
                "operation": self.codes[record.operation],
                "flags": noise | self.void_bit * record.is_void,
                "zone": record.zone % 256,
                "serial": record.serial % _SERIALS,
                "mode": record.member.mode,
                "time": record.member.mtime + record.zone * self.zone_seconds - self.epoch,
                "name": len(name),
                "size": before + len(record.operand),
                "owner": stream.between(100, 103) if self.widths["owner"] else 0,
            }
            for field, width in self.widths.items():
                data += values[field].to_bytes(width, self.order)
            data += name + record.operand
            data += bytes(-len(data) % self.alignment)
        return bytes(data)

    def apply(self, record: Record, tree: dict[str, Member]) -> None:
        """Carry out one operation."""
        operation, new = record.operation, record.member
        if operation == "delete":
            for path in _at_or_below(new.name, tree):
                del tree[path]
        elif operation not in _CHANGES:
            tree[new.name] = new
        elif (old := tree[new.link or new.name]).kind == "folder":
            for path in _at_or_below(old.name, tree):
                moved = new.name + path.removeprefix(old.name)
                tree[moved] = replace(tree.pop(path), name=moved)
        else:
            if operation == "move":
                del tree[old.name]
            tree[new.name] = Member(
                new.name,
                mode=(new if operation in self.set_mode else old).mode,
                mtime=(new if operation in self.set_time else old).mtime,
                data=new.data if operation == "revise" else old.data + new.data,
            )

    def misread(self, records: Sequence[Record], overlooked: Quirk) -> list[Member]:
        """What comes of the stored records for a solver that knows all but one quirk."""
        tree: dict[str, Member] = {}
        in_order = sorted(records, key=lambda record: record.serial)
        for record in records if overlooked == "reordered" else in_order:
            error = (record.zone - self.home_zone) * self.zone_seconds * (overlooked == "zoned")
            member = replace(record.member, mtime=record.member.mtime + error)
            if overlooked == "voided" or not record.is_void:
                self.apply(replace(record, member=member), tree)
        return list(tree.values())


def _at_or_below(top: str, tree: Mapping[str, Member]) -> list[str]:
    return [path for path in tree if f"{path}/".startswith(f"{top}/")]


class Journal:
    """The records of one archive, and the tree that they leave.

    Each journal has every operation, last of all on some file and with another mode and time than
    that file had. So any export shows all that the operations do, and only quirks lie elsewhere.
    """

    def __init__(self, form: Format, layer: Layer, quirks: Collection[Quirk]) -> None:
        self.records: list[Record] = []
        self.tree: dict[str, Member] = {}
        self._form, self._layer, self._quirks = form, layer, quirks
        stream = layer.stream
        self._first = stream.between(300, 60_000)
        self._uses: Counter[str] = Counter()
        self._swaps: list[tuple[int, int]] = []
        for folder in layer.folders:
            self._write("folder", folder)
        stories = [self._plain, self._overwritten, self._appended, self._revised]
        stories += [self._moved, self._copied, self._deleted, self._folder_changed]
        for story in stream.shuffled(stories * 2):
            story()
        if "reordered" in quirks:
            self._reorder()

    def _reorder(self) -> None:
        """Only such records change places as can be carried out in either order."""
        if self._form.wraps:
            shift = _SERIALS - self.records[self._layer.stream.choice(self._swaps)[1]].serial
            self.records = [replace(each, serial=each.serial + shift) for each in self.records]
        for one, other in self._swaps:
            self.records[one], self.records[other] = self.records[other], self.records[one]

    def _write(self, operation: str, member: Member, *, is_void: bool = False) -> int:
        if (old := self.tree.get(member.link or member.name)) and not is_void:
            # Older and newer by turns, so that no rule about the latest time fits the samples.
            self._uses[operation] += 1
            step = (-1) ** self._uses[operation] * self._layer.stream.between(10**5, 10**7)
            member = replace(member, mtime=old.mtime + step)
        operand = member.data or member.link.encode()
        if operation in ("deflate", "revise"):
            known = self.tree[member.name].data if operation == "revise" else b""
            packer = zlib.compressobj(9, wbits=-15, zdict=known)
            operand = packer.compress(operand) + packer.flush()
        zone = self._form.home_zone
        if "zoned" in self._quirks and self._layer.stream.chance(0.5):
            zone = self._layer.stream.between(-9, 9)
        serial = self._first + len(self.records)
        self.records.append(Record(operation, member, operand, zone, serial, is_void))
        if not is_void:
            self._form.apply(self.records[-1], self.tree)
        return len(self.records) - 1

    def _rows(self) -> bytes:
        stream = self._layer.stream
        return "".join(f"{stream.token(14)},ok\n" for _ in range(stream.between(4, 22))).encode()

    def _unlike(self, source: str, path: str | None = None, data: bytes = b"") -> Member:
        """A record's member, whose mode is not that of the file at `source`."""
        while (member := self._layer.file(path or source, data)).mode == self.tree[source].mode:
            pass
        return replace(member, link=source if path else "")

    def _new(self, operation: str = "put", path: str | None = None) -> str:
        member = self._layer.file(path, self._rows())
        self._write(operation, member)
        return member.name

    def _plain(self) -> None:
        paths = [self._new(operation) for operation in ("put", "put", "deflate", "deflate")]
        if "voided" in self._quirks:
            self._write("put", self._unlike(paths[0], data=self._rows()), is_void=True)
            self._write("append", self._unlike(paths[2], data=self._rows()), is_void=True)

    def _overwritten(self) -> None:
        path, first = self._new(), len(self.records) - 1
        self._swaps.append((first, self._write("put", self._unlike(path, data=self._rows()))))

    def _appended(self) -> None:
        path = self._new(self._layer.stream.choice(("put", "deflate")))
        first, second = (self._write("append", self._unlike(path, data=self._rows())) for _ in "12")
        self._swaps.append((first, second))

    def _revised(self) -> None:
        path = self._new()
        rows = self.tree[path].data.splitlines(keepends=True)
        rows[self._layer.stream.between(1, len(rows) - 1)] = self._rows()
        self._write("revise", self._unlike(path, data=b"".join(rows)))

    def _moved(self) -> None:
        self._write("move", self._unlike(self._new(), self._layer.path()))

    def _copied(self) -> None:
        """The source changes afterwards, and the copy does not."""
        path = self._new()
        self._write("copy", self._unlike(path, self._layer.path()))
        self._write("append", self._unlike(path, data=self._rows()))

    def _deleted(self) -> None:
        self._write("delete", self._unlike(self._new()))
        if "voided" in self._quirks:
            self._write("delete", self._unlike(self._new()), is_void=True)

    def _folder_changed(self) -> None:
        for operation in ("move", "delete"):
            old, new = (self._layer.path("batch", "") for _ in "12")
            folder = replace(self._layer.file(old, b""), kind="folder", mode=0o750)
            self._write("folder", folder)
            self._new(path=f"{old}/{self._layer.path().rpartition('/')[2]}")
            moved = replace(folder, name=new, link=old)
            self._write(operation, moved if operation == "move" else folder)
