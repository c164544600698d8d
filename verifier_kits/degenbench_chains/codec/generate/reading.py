"""The model of a release's routine: what it makes of any input, errors included."""

import struct
from dataclasses import dataclass, field

from degenbench_chains.codec.generate.formats import MOST_PAYLOAD, VARINT_BYTES, Format, Record

_WORD = (1 << 32) - 1
_CONTEXT = struct.Struct(">4I")


class _Refused(Exception):
    """Its argument names the error."""


@dataclass
class Reading:
    """One call. Get it from `read`."""

    format: Format
    data: bytes
    capacity: int
    records: list[Record] = field(default_factory=list)
    error: str = ""
    _at: int = 0
    _count: int = 0
    _trend: bool = False
    _names: list[int] = field(default_factory=list)

    @property
    def result(self) -> int:
        """What the routine returns."""
        return self.format.errors[self.error] if self.error else len(self.records)

    def context_after(self, before: bytes) -> bytes:
        """What it makes of its context."""
        words = dict(zip(self.format.layout.context, _CONTEXT.unpack(before), strict=True))
        words["records"] += len(self.records)
        if self.error:
            words |= {"error": self.result, "error_at": self._at}
        else:
            words["files"] += 1
            words["error"] *= not self.format.clears_error
        return _CONTEXT.pack(*(word & _WORD for word in words.values()))

    def _file(self) -> None:
        form = self.format
        for byte in form.layout.magic:
            _require(self._byte() == byte, "magic")
        _require(self._byte() == form.revision, "revision")
        self._count = self._number(2)
        _require(not form.checks_room_first or self._count <= self.capacity, "room")
        if form.has("trends"):
            _require((flags := self._byte()) in (0, form.trend_flag), "flags")
            self._trend = bool(flags)
        if form.has("names"):
            self._table()
        while len(self.records) < self._count:
            if form.has_items:
                self._item()
            else:
                self._append(self._literal())
        if form.has("checksum"):
            _require(form.checksum(self.data[: self._at]) == self._fixed(2), "checksum")
        _require(not form.refuses_surplus or self._at == len(self.data), "surplus")

    def _table(self) -> None:
        form = self.format
        _require((entries := self._byte()) <= form.slots, "value")
        for index in range(entries):
            start = b""
            if index and form.shares_prefixes:
                _require((kept := self._byte()) <= form.layout.name_bytes, "value")
                start = self._names[-1].to_bytes(form.layout.name_bytes)[:kept]
            self._names.append(self._name(start))

    def _item(self) -> None:
        form, tag = self.format, self._byte()
        code, payload = (tag >> 6, tag & MOST_PAYLOAD) if form.kind_is_high else (tag & 3, tag >> 2)
        known = {"literal": True, "run": form.has("runs"), "copy": form.has("copies")}
        kind = next((kind for kind in known if known[kind] and form.kinds[kind] == code), "")
        _require(bool(kind), "tag")
        length, left = payload + form.shortest[kind], self._count - len(self.records)
        _require(form.clips or length <= left, "length")
        argument = 0 if kind == "literal" else self._number(1)
        if kind != "literal":
            _require((argument if kind == "copy" else 0) < len(self.records), "distance")
        for _ in range(min(length, left)):
            if kind == "literal":
                self._append(self._literal())
            elif kind == "run":
                self._append(form.stepped(self.records[-1], argument))
            else:
                self._append(form.copied(self.records, argument + 1, self._trend))

    def _append(self, record: Record) -> None:
        _require(len(self.records) < self.capacity, "room")
        self.records.append(record)

    def _literal(self) -> Record:
        form, layout = self.format, self.format.layout
        record = list(form.expected(self.records, len(self.records), self._trend))
        absent = self._byte() ^ form.mask_flip if form.has("masks") else 0
        for bit, index in enumerate(form.fields):
            if absent >> bit & 1:
                continue
            if index == layout.packed:
                group = self._fixed(layout.packed_bytes)
                for small in form.packing:
                    group, record[small] = divmod(group, 1 << layout.members[small].bits)
                _require(not group, "value")
            else:
                record[index] = layout.members[index].wrap(self._member(index, record[index]))
        return tuple(record)

    def _member(self, index: int, expected: int) -> int:
        form, member = self.format, self.format.layout.members[index]
        if index == form.layout.name:
            if not form.has("names"):
                return self._name(b"")
            _require((entry := self._byte()) < len(self._names), "index")
            return self._names[entry]
        if member.bits:
            _require((value := self._byte()) < 1 << member.bits, "value")
            return value
        if index not in form.differences:
            is_folded = member.is_signed and form.has("varints")
            return self._folded() if is_folded else self._number(member.width)
        if form.has("varints"):
            return expected + self._folded()
        byte = self._byte()
        return self._fixed(member.width) if byte == form.escape else expected + (byte ^ 128) - 128

    def _name(self, text: bytes) -> int:
        layout = self.format.layout
        if self.format.counts_names:
            _require(len(text) + (length := self._byte()) <= layout.name_bytes, "value")
            text += bytes(self._byte() for _ in range(length))
        else:
            while len(text) < layout.name_bytes and (byte := self._byte()):
                text += bytes([byte])
        return layout.name_value(text)

    def _folded(self) -> int:
        value = (number := self._varint()) >> 1 ^ -(number & 1)
        return -value if self.format.negates else value

    def _number(self, width: int) -> int:
        return self._varint() if self.format.has("varints") else self._fixed(width)

    def _varint(self) -> int:
        order, value = self.format.group_order, 0
        for index in range(VARINT_BYTES):
            group = (byte := self._byte()) & 0x7F
            value = value | group << 7 * index if order == "low" else value << 7 | group
            if byte & 0x80 != self.format.more:
                return value & _WORD
            value += order == "offset"
        raise _Refused("value")

    def _fixed(self, width: int) -> int:
        data = bytes(self._byte() for _ in range(width))
        return int.from_bytes(data, "big" if self.format.is_big else "little")

    def _byte(self) -> int:
        _require(self._at < len(self.data), "short")
        self._at += 1
        return self.data[self._at - 1]


def read(form: Format, data: bytes, capacity: int) -> Reading:
    """Decode `data` as the release of that revision does."""
    reading = Reading(form, data, capacity)
    try:
        reading._file()
    except _Refused as refused:
        reading.error = refused.args[0]
    return reading


def _require(holds: bool, error: str) -> None:
    if not holds:
        raise _Refused(error)
