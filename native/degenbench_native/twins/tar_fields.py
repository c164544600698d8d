"""The twin of `tar_fields.c`."""

import re
from dataclasses import dataclass, field

from degenbench_native._malformed import Malformed

_INT64 = range(-(2**63), 2**63)


def number(text: bytes) -> int | None:
    """An octal or base-256 field."""
    if text[0] & 0x80:
        value = ((text[0] & 0x3F) - (text[0] & 0x40)) * 256 ** (len(text) - 1)
        value += int.from_bytes(text[1:], "big")
        return value if value in _INT64 else None
    match = re.match(rb" *([0-7]*) *(?:\0|\Z)", text)
    return int(match[1] or b"0", 8) if match else None


def decimal(text: bytes) -> int:
    """Digits and nothing else; raises `ValueError` otherwise."""
    if not text.isdigit() or (value := int(text.lstrip(b"0")[:20] or b"0")) not in _INT64:
        raise ValueError(text)
    return value


@dataclass
class Extras:
    """What extended headers say of the member after them."""

    path: bytes = b""
    link: bytes = b""
    sparse_name: bytes = b""
    size: int | None = None
    mtime: int | None = None
    real_size: int | None = None
    is_sparse: bool = False
    map_is_in_data: bool = False
    map: list[int] = field(default_factory=list)

    def apply_pax(self, data: bytes, offset: int) -> None:
        """Apply the records of a pax header whose data starts at `offset`."""
        while data and data[0]:
            try:
                length = decimal(data.partition(b" ")[0])
                record = re.fullmatch(rb"(?s)\d+ ([^=]*)=(.*)\n", data[:length])
                if not record or length > len(data):
                    raise ValueError(data)
                self._apply_record(record[1], record[2])
            except ValueError:
                raise Malformed("bad pax record", offset) from None
            data, offset = data[length:], offset + length

    def _apply_record(self, key: bytes, value: bytes) -> None:
        names = {b"path": "path", b"linkpath": "link", b"GNU.sparse.name": "sparse_name"}
        if key in names:
            if b"\0" in value:
                raise ValueError(value)
            setattr(self, names[key], value)
        elif key == b"size":
            self.size = decimal(value) if value else None
        elif key == b"mtime":
            whole = value.partition(b".")[0]
            sign = -1 if whole.startswith(b"-") else 1
            self.mtime = sign * decimal(whole.removeprefix(b"-")) if value else None
        elif key in (b"GNU.sparse.size", b"GNU.sparse.realsize"):
            self.is_sparse, self.real_size = True, decimal(value)
        elif key in (b"GNU.sparse.map", b"GNU.sparse.offset", b"GNU.sparse.numbytes"):
            self.is_sparse = True
            self.map += map(decimal, value.split(b","))
        elif key == b"GNU.sparse.major":
            self.is_sparse, self.map_is_in_data = True, bool([b"0", b"1"].index(value))
