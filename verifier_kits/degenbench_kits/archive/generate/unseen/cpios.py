"""cpio archives in the three ASCII formats, which record hard links in different ways."""

import stat
from dataclasses import replace

from degenbench_kits.archive.generate.layers import Layer
from degenbench_kits.archive.generate.unseen.case import Case
from degenbench_kits.archive.generate.writers import Member, padded

_ODC, _NEWC, _CRC = b"070707", b"070701", b"070702"


def _entry(magic: bytes, file: Member, device: int, inode: int, links: int) -> bytes:
    name, mode, size = file.name.encode() + b"\0", stat.S_IFREG | file.mode, len(file.data)
    if magic == _ODC:
        fields = b"".join(b"%06o" % field for field in (device, inode, mode, 0, 0, links, 0))
        return magic + fields + b"%011o%06o%011o" % (file.mtime, len(name), size) + name + file.data
    checksum = sum(file.data) if magic == _CRC else 0
    values = inode, mode, 0, 0, links, file.mtime, size, 8, device, 0, 0, len(name), checksum
    return padded(magic + b"".join(b"%08X" % v for v in values) + name, 4) + padded(file.data, 4)


def two_devices(layer: Layer) -> Case:
    """Two files of two names each have one inode number, on different file systems."""
    magic, inode = layer.stream.choice((_ODC, _NEWC, _CRC)), layer.stream.between(12, 60_000)
    data, right = b"", []
    for device, file in enumerate((layer.file(), layer.file()), start=1):
        first = replace(file, name=layer.path(), data=file.data if magic == _ODC else b"")
        data += _entry(magic, first, device, inode, 2) + _entry(magic, file, device, inode, 2)
        right += [file, replace(first, kind="hardlink", data=b"", link=file.name)]
    data += _entry(magic, Member("TRAILER!!!", mode=0, mtime=0), 0, 0, 1)
    one_file = [right[0], *(replace(right[1], name=each.name) for each in right[1:])]
    return Case(padded(data, 512), right, one_file)
