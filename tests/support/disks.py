"""Small disk images, made as a user would make them and not by the generator."""

import hashlib
import os
import subprocess

from support.machine import require_program

_PACKAGES = {
    "mkfs.fat": "dosfstools",
    "fsck.fat": "dosfstools",
    "mke2fs": "e2fsprogs",
    "debugfs": "e2fsprogs",
    "e2fsck": "e2fsprogs",
    "tune2fs": "e2fsprogs",
    "mkntfs": "ntfs-3g",
    "ntfscp": "ntfs-3g",
    "ntfsresize": "ntfs-3g",
    "sfdisk": "fdisk",
    "ddrescue": "gddrescue",
    "ddrescuelog": "gddrescue",
    "tsk_recover": "sleuthkit",
}


def tool(name, *arguments, stdin=None, **env):
    command = [require_program(name, _PACKAGES.get(name, "mtools")), *map(str, arguments)]
    settings = {**os.environ, "LC_ALL": "C.UTF-8", **env}
    ended = subprocess.run(command, input=stdin, env=settings, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def noise(label, size):
    return hashlib.shake_256(label.encode()).digest(size)


def overwrite(image, offset, data):
    with image.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def offset_of(image, data):
    return image.read_bytes().index(data[:64])


class FatImage:
    """Clusters of 1024 bytes, handed out lowest first. Steps are a minute apart."""

    def __init__(self, path, bits=16):
        self.path, self._now = path, 1_700_000_000
        kilobytes, per_cluster = {12: (1440, 2), 16: (4400, 2), 32: (34_000, 1)}[bits]
        tool("mkfs.fat", "-C", "-F", bits, "-s", per_cluster, "-n", "CARD", path, kilobytes)

    def do(self, name, *arguments):
        self._now += 60
        return tool(name, "-i", self.path, *arguments, SOURCE_DATE_EPOCH=str(self._now))

    def write(self, name, size):
        source = self.path.with_name("source")
        source.write_bytes(data := noise(name, size))
        self.do("mcopy", source, f"::{name}")
        return data

    def delete(self, *names):
        self.do("mdel", *(f"::{name}" for name in names))


class ExtImage:
    """Blocks of 1024 bytes, unless the options say otherwise."""

    def __init__(self, path, *options):
        self.path, self._now = path, 1_700_000_000
        tool("mke2fs", "-q", "-b", 1024, "-I", 256, *options, path, "10M")

    def do(self, *commands):
        self._now += 60
        script = "\n".join([f"set_current_time @{self._now}", *commands])
        return tool("debugfs", "-w", "-f", "-", self.path, stdin=script)

    def write(self, name, size):
        source = self.path.with_name("source")
        source.write_bytes(data := noise(name, size))
        self.do(f"write {source} {name}")
        return data
