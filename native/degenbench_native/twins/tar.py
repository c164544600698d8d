"""The twin of `tar.c` and `tar_links.c`."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from degenbench_native._malformed import Malformed
from degenbench_native.twins.hashing import Source, contents
from degenbench_native.twins.tar_fields import Extras, decimal, number

_BLOCK = 512
_WITHOUT_DATA = dict(
    zip("123456", ("hardlink", "symlink", "character", "block", "folder", "fifo"), strict=True)
)


@dataclass(frozen=True, slots=True)
class TarMember:
    """One member of a TAR."""

    path: str
    size: int
    sha256: str | None
    kind: str
    link: str | None
    mode: int
    mtime: int
    offset: int


def scan_tar(
    source: Source, concatenated: bool, most_hole_bytes: int, end: int, threads: int, /
) -> list[TarMember]:
    """Every member, in the archive's order."""
    members = list(_Walk(contents(source), most_hole_bytes, end).members(concatenated))
    latest: dict[str, TarMember] = {}
    for index, member in enumerate(members):
        if member.kind == "hardlink":
            if not (target := latest.get(_without_root(member.link or ""))):
                raise Malformed("hard link to a member that does not precede it", member.offset)
            members[index] = replace(member, size=target.size, sha256=target.sha256)
        latest[_without_root(member.path)] = members[index]
    return members


class _Walk:
    def __init__(self, data: bytes, most_hole_bytes: int, end: int) -> None:
        self.data, self.needs_marker = data[: end or None], not end
        self.holes_left = most_hole_bytes
        self.at = self.header_at = self.member_at = 0
        self.extras, self.globals = Extras(), Extras()

    def members(self, concatenated: bool) -> Iterator[TarMember]:
        while True:
            self.header_at = self.at
            if self.at == len(self.data) == self.member_at and not self.needs_marker:
                return
            if self.at == len(self.data):
                raise Malformed("truncated: the end marker is missing", self.at)
            header = self.take(_BLOCK, "a header")
            if any(header):
                yield from self.take_header(header)
            elif self.take_end_marker(concatenated):
                return

    def fault(self, cause: str) -> Malformed:
        return Malformed(cause, self.header_at)

    def take(self, size: int, what: str = "a member") -> bytes:
        start = self.at
        self.at += size + -size % _BLOCK
        if self.at > len(self.data):
            raise Malformed(f"truncated inside {what}", len(self.data))
        return self.data[start : start + size]

    def take_end_marker(self, concatenated: bool) -> bool:
        if self.member_at != self.header_at:
            raise self.fault("extended header without a member")
        self.at = len(self.data) - len(self.data[self.at :].lstrip(b"\0"))
        is_whole = self.at - self.header_at >= 2 * _BLOCK
        if self.at == len(self.data):
            if self.needs_marker and not is_whole:
                raise Malformed("truncated inside the end marker", self.at)
            return True
        start = self.at - self.at % _BLOCK
        if not (concatenated and _is_header(self.data[start : start + _BLOCK])):
            raise Malformed(
                f"data after {'the end marker' if is_whole else 'a lone zero block'}", self.at
            )
        self.member_at = self.at = start
        self.globals = Extras()
        return False

    def take_header(self, header: bytes) -> Iterator[TarMember]:
        if not _is_header(header):
            raise self.fault("bad header checksum")
        size, flag = number(header[124:136]), chr(header[156])
        if size is None or size < 0:
            raise self.fault("bad number in a header")
        if flag == "M":
            raise self.fault("member continued from another volume")
        if flag in "xXLKg":
            self.take_extended_header(flag, size)
        elif flag == "V":
            self.take(size)
        else:
            yield self.take_member(header, flag, size)
            self.member_at, self.extras = self.at, Extras()
        if flag in "gV" and self.member_at == self.header_at:
            self.member_at = self.at

    def take_extended_header(self, flag: str, size: int) -> None:
        if size > 64 << 20:
            raise self.fault("extended header of more than 64 MiB")
        start, data = self.at, self.take(size)
        if flag == "L":
            self.extras.path = _until_nul(data)
        elif flag == "K":
            self.extras.link = _until_nul(data)
        else:
            (self.globals if flag == "g" else self.extras).apply_pax(data, start)
        if self.globals != Extras(mtime=self.globals.mtime):
            raise self.fault("a global pax header sets a name or a size")

    def take_member(self, header: bytes, flag: str, size: int) -> TarMember:
        extras = self.extras
        mode, stamp = number(header[100:108]), number(header[136:148])
        if mode is None or stamp is None:
            raise self.fault("bad number in a header")
        mtime = next(t for t in (extras.mtime, self.globals.mtime, stamp) if t is not None)
        prefix = _until_nul(header[345:500]) if header[257:263] == b"ustar\0" else b""
        path = extras.sparse_name or extras.path
        path = path or (prefix + b"/" if prefix else b"") + _until_nul(header[:100])
        if not path:
            raise self.fault("member without a name")
        kind = _WITHOUT_DATA.get(flag, "folder" if flag == "D" or path.endswith(b"/") else "file")
        if kind == "folder":
            path = path.rstrip(b"/") or b"/"
        link = _text(extras.link or _until_nul(header[157:257])) if flag in "12" else None
        if flag == "S":
            self.take_gnu_map(header)
        has_data = flag not in _WITHOUT_DATA and not (kind == "folder" and flag in "0\0")
        stored = self.take(size if extras.size is None else extras.size) if has_data else b""
        size, digest = 0, hashlib.sha256()
        if kind == "file":
            for piece in self.expand(stored) if extras.is_sparse else [stored]:
                size += len(piece)
                digest.update(piece)
        sha256 = digest.hexdigest() if kind == "file" else None
        return TarMember(
            _text(path), size, sha256, kind, link, mode & 0o7777, mtime, self.member_at
        )

    def take_gnu_map(self, header: bytes) -> None:
        self.extras.is_sparse, self.extras.real_size = True, number(header[483:495])
        entries = header[386:483]
        while True:
            for at in range(0, len(entries) - 1, 24):
                if not entries[at + 12]:
                    break
                offset, size = number(entries[at : at + 12]), number(entries[at + 12 : at + 24])
                if offset is None or size is None:
                    raise self.fault("bad sparse map")
                self.extras.map += [offset, size]
            if not entries[-1]:
                return
            entries = self.take(_BLOCK, "a header")[:505]

    def without_map(self, stored: bytes) -> bytes:
        numbers: list[int] = []
        at = 0
        while not numbers or len(numbers) <= 2 * numbers[0]:
            try:
                end = stored.index(b"\n", at, at + 32)
                numbers.append(decimal(stored[at:end]))
            except ValueError:
                raise self.fault("bad sparse map") from None
            at = end + 1
        self.extras.map += numbers[1:]
        if at + -at % _BLOCK > len(stored):
            raise self.fault("bad sparse map")
        return stored[at + -at % _BLOCK :]

    def expand(self, stored: bytes) -> Iterator[bytes]:
        if self.extras.map_is_in_data:
            stored = self.without_map(stored)
        pairs, real_size, filled = self.extras.map, self.extras.real_size, 0
        if real_size is None or real_size < 0 or len(pairs) % 2:
            raise self.fault("bad sparse map")
        for offset, size in zip(pairs[::2], pairs[1::2], strict=True):
            if offset < filled or not 0 <= size <= min(real_size - offset, len(stored)):
                raise self.fault("bad sparse map")
            yield from self.hole(offset - filled)
            yield stored[:size]
            filled, stored = offset + size, stored[size:]
        if stored:
            raise self.fault("bad sparse map")
        yield from self.hole(real_size - filled)

    def hole(self, size: int) -> Iterator[bytes]:
        self.holes_left -= size
        if self.holes_left < 0:
            raise self.fault("sparse members have more holes than the limit allows")
        return (bytes(min(1 << 20, size - done)) for done in range(0, size, 1 << 20))


def _is_header(block: bytes) -> bool:
    summed = block[:148] + b" " * 8 + block[156:]
    sums = (sum(summed), sum(memoryview(summed).cast("b")))
    return len(block) == _BLOCK and not block[148] & 0x80 and number(block[148:156]) in sums


def _until_nul(text: bytes) -> bytes:
    return text.partition(b"\0")[0]


def _text(name: bytes) -> str:
    return name.decode("utf-8", "surrogateescape")


def _without_root(path: str) -> str:
    return re.sub(r"\A(\.?/)+", "", path)
