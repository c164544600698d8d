"""TARs with the features of GNU tar's formats and of POSIX pax."""

from collections.abc import Mapping
from dataclasses import replace

from degenbench_kits.archive.generate import names
from degenbench_kits.archive.generate.layers import Layer
from degenbench_kits.archive.generate.unseen.case import Case
from degenbench_kits.archive.generate.writers import Member, compress, pack, padded
from degenbench_kits.archive.variant import Compression

COMPRESSIONS: tuple[Compression, ...] = ("gzip", "bzip2", "xz")
"""Those that Python's standard library reads."""

_BLOCK = 512
_END = bytes(2 * _BLOCK)
_GNU, _POSIX, _V7 = b"ustar  \0", b"ustar\x0000", b""


def _number(value: int, width: int = 12) -> bytes:
    """Octal, or GNU's base 256 for what is negative."""
    return (
        value.to_bytes(width, "big", signed=True) if value < 0 else b"%0*o\0" % (width - 1, value)
    )


def _entry(
    member: Member, flag: bytes = b"0", magic: bytes = _GNU, tail: bytes = b"", more: bytes = b""
) -> bytes:
    """A header and its data. `tail` starts at ustar's prefix, and `more` follows the header."""
    head = member.name.encode()[:100].ljust(100, b"\0") + _number(member.mode, 8)
    head += _number(0, 8) * 2 + _number(len(member.data)) + _number(member.mtime)
    rest = ((flag + bytes(100) + magic).ljust(189, b"\0") + tail).ljust(356, b"\0")
    checksum = b"%06o\0 " % sum(head + b" " * 8 + rest)
    return head + checksum + rest + more + padded(member.data, _BLOCK)


def _extended(flag: bytes, values: Mapping[str, object]) -> bytes:
    records = b""
    for key, value in values.items():
        text = f" {key}={value}\n".encode()
        records += b"%d" % (len(text) + len(str(len(text) + len(str(len(text)))))) + text
    return _entry(Member("PaxHeaders/entry", data=records), flag, _POSIX)


def _with_holes(layer: Layer, path: str) -> tuple[Member, list[tuple[int, int]], bytes]:
    """A file that ends in a hole, its map, and the data that is stored."""
    data, stored, regions = b"", b"", []
    for _ in range(layer.stream.between(5, 7)):
        data += bytes(_BLOCK * layer.stream.between(1, 8))
        regions.append((len(data), _BLOCK))
        block = layer.stream.bytes(_BLOCK)
        data, stored = data + block, stored + block
    data += bytes(layer.stream.between(_BLOCK, 5000))
    return layer.file(path, data), [*regions, (len(data), 0)], stored


def gnu_sparse(layer: Layer) -> Case:
    """`tar --sparse`, with a map that is too long for the header."""
    (file, regions, stored), other = _with_holes(layer, layer.path()), layer.file()
    pairs = [_number(offset) + _number(size) for offset, size in regions]
    tail = bytes(41) + b"".join(pairs[:4]) + b"\1" + _number(len(file.data))
    condensed = replace(file, data=stored)
    data = _entry(condensed, b"S", _GNU, tail, padded(b"".join(pairs[4:]), _BLOCK))
    return Case(data + _entry(other) + _END, [file, other], [condensed, other])


def pax_sparse(layer: Layer) -> Case:
    """`tar --sparse --format=posix`, which gives a name beyond ASCII a stand-in `path` too."""
    file, regions, stored = _with_holes(layer, layer.path(layer.stream.choice(names.UNICODE)))
    stand_in = f"GNUSparseFile.{layer.stream.between(300, 30_000)}/{file.name}"
    lines = f"{len(regions)}\n" + "".join(f"{offset}\n{size}\n" for offset, size in regions)
    sparse = {"major": 1, "minor": 0, "name": file.name, "realsize": len(file.data)}
    values = {f"GNU.sparse.{key}": value for key, value in sparse.items()}
    condensed = replace(file, name=f"./{stand_in}", data=padded(lines.encode(), _BLOCK) + stored)
    data = _extended(b"x", {**values, "path": condensed.name}) + _entry(condensed, magic=_POSIX)
    return Case(data + _END, [file], [replace(file, name=stand_in)])


def incremental(layer: Layer) -> Case:
    """A full backup by `tar --incremental`: folders have data, and times lie in ustar's prefix."""
    folder = Member(layer.stream.choice(names.FOLDERS), "folder", 0o750)
    leaves = sorted(layer.path() for _ in range(2))
    files = [layer.file(f"{folder.name}/{leaf}") for leaf in leaves]
    listing = "".join(f"Y{leaf}\0" for leaf in leaves).encode() + b"\0"
    latest = max(file.mtime for file in files)
    times = _number(latest) * 2
    data = _entry(replace(folder, name=f"{folder.name}/", data=listing), b"D", tail=times)
    data += b"".join(_entry(file, tail=times) for file in files)
    misread = [replace(file, name=f"{latest:011o}/{file.name}") for file in files]
    return Case(data + _END, [folder, *files], misread)


def global_header(layer: Layer) -> Case:
    """A global time holds for all later members but the one that has its own."""
    own, first, second = (layer.file() for _ in range(3))
    mtime = layer.file().mtime
    data = _extended(b"g", {"comment": layer.stream.token(40), "mtime": mtime})
    data += _entry(first, magic=_POSIX)
    data += _extended(b"x", {"mtime": f"{own.mtime}.{layer.stream.between(501, 998)}"})
    data += _entry(own, magic=_POSIX) + _entry(second, magic=_POSIX)
    right = [own, replace(first, mtime=mtime), replace(second, mtime=mtime)]
    return Case(data + _END, right, [own, first, second])


def long_names(layer: Layer) -> Case:
    """Joined TARs: ustar with a prefix and a name that fills its field, and GNU's long links."""
    folder, leaf = layer.stream.token(70), f"{layer.stream.token(96)}.txt"
    split, long = layer.file(f"{folder}/{leaf}"), layer.file(f"{folder}/{layer.stream.token(60)}")
    links = [
        replace(long, name=layer.path(), kind="hardlink", data=b"", link=long.name),
        Member(layer.path(), "symlink", link=long.name),
    ]
    data = _entry(replace(split, name=leaf), magic=_POSIX, tail=folder.encode()) + _END
    rest = [long, *links]
    return Case(data + pack("tar", rest), [split, *rest], [replace(split, name=leaf), *rest])


def early_times(layer: Layer) -> Case:
    """A time before 1970, in base 256 or in a pax record."""
    file = replace(layer.file(), mtime=-layer.stream.between(10**6, 10**9))
    clamped = replace(file, mtime=0)
    in_pax = _extended(b"x", {"mtime": file.mtime}) + _entry(clamped, magic=_POSIX)
    return Case(layer.stream.choice((_entry(file), in_pax)) + _END, [file], [clamped])


def appended(layer: Layer) -> Case:
    """`tar --append` replaces one name of a file, under another spelling. The other name stays."""
    old = layer.file()
    new, other = layer.file(old.name), layer.path()
    link = replace(old, name=other, kind="hardlink", data=b"", link=old.name)
    dotted = [
        Member(".", "folder", 0o755),
        replace(old, name=f"./{old.name}"),
        replace(link, name=f"./{other}", link=f"./{old.name}"),
    ]
    return Case(pack("tar", [*dotted, new]), [new, replace(old, name=other)], [new, link])


def v7(layer: Layer) -> Case:
    """`tar --format=v7` writes no signature."""
    folder = Member(layer.stream.choice(names.FOLDERS), "folder", 0o750)
    file = layer.file(f"{folder.name}/{layer.path()}")
    data = _entry(replace(folder, name=f"{folder.name}/"), b"5", _V7) + _entry(file, b"\0", _V7)
    return Case(data + _END, [folder, file], [])


def link_chains(layer: Layer) -> Case:
    """One link only seems to leave and one only seems to stay, since each goes through a third."""
    upper, lower = layer.stream.sample(names.FOLDERS, 2)
    top, deep = layer.file(), layer.file(f"{upper}/{lower}/{layer.path()}")
    up = Member(f"{upper}/{lower}/{layer.path()}", "symlink", link="..")
    down = Member(layer.path(), "symlink", link=f"{upper}/{lower}")
    stays = Member(layer.path(), "symlink", link=f"{down.name}/../../{top.name}")
    leaves = Member(layer.path(), "symlink", link=f"{up.name}/../../{layer.path()}")
    plain = [top, deep, up, down]
    return Case(pack("pax", [leaves, stays, *plain]), [*plain, stays], [*plain, leaves])


def lookalikes(layer: Layer) -> Case:
    """Dates make a TAR and a table in it begin like a cpio, and the TAR ends in a ZIP."""
    dated = layer.file(f"070701-{layer.path()}")
    table = layer.file(data=b"".join(b"0707%02d,%d\n" % (day, day * 37) for day in range(1, 31)))
    inner, name = layer.file(), layer.path(extension=".zip")
    data = pack("tar", [dated, table, layer.file(name, pack("zip", [inner]))])
    return Case(data, [dated, table, replace(inner, name=f"{name}/{inner.name}")], [inner])


def several_streams(layer: Layer) -> Case:
    """As parallel compressors write. The first stream ends with a member, so nothing seems cut."""
    files = [layer.file() for _ in range(3)]
    compression = layer.stream.choice(COMPRESSIONS)
    parts = [*map(_entry, files), _END]
    return Case(b"".join(compress(compression, part) for part in parts), files, files[:1])
