"""Packages as .deb files, a mirror of them, and what dpkg records of those that are installed."""

import hashlib
import tarfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from email.utils import formatdate
from functools import cached_property
from pathlib import PurePosixPath

from degenbench_kits.packages.generate.signing import SigningKey
from degenbench_kits.packages.shared.files import DATABASE, is_below, mode_of
from degenbench_kits.packages.shared.stanzas import stanza

_BUILT_AT = 1_704_067_200


@dataclass(frozen=True)
class Build:
    """One version of a package."""

    control: Mapping[str, str]
    files: Mapping[str, bytes]
    about: Mapping[str, bytes] = field(default_factory=dict)
    """Its maintainer scripts and triggers."""

    @property
    def name(self) -> str:
        """The package's name."""
        return self.control["Package"]

    @property
    def version(self) -> str:
        """The package's version."""
        return self.control["Version"]

    @property
    def conffiles(self) -> list[str]:
        """All of its files in `etc`."""
        return sorted(path for path in self.files if is_below(path, "etc"))

    @property
    def info(self) -> str:
        """Where dpkg keeps its files about the package, but for their endings."""
        is_same = self.control.get("Multi-Arch") == "same"
        return f"{DATABASE}/info/{self.name}" + f":{self.control['Architecture']}" * is_same

    @cached_property
    def deb(self) -> bytes:
        """The package as a file. Nothing is compressed, so the bytes are the same everywhere."""
        about = {"control": stanza(self.control).encode(), **self._members()}
        members = {
            "debian-binary": b"2.0\n",
            "control.tar": _tar(about),
            "data.tar": _tar(self.files),
        }
        return b"!<arch>\n" + b"".join(
            f"{name:16}{_BUILT_AT:<12}{0:<6}{0:<6}{100644:<8}{len(data):<10}`\n".encode() + data
            for name, data in members.items()
        )

    def installed(self) -> dict[str, bytes]:
        """Its files, and those in which dpkg lists them."""
        listing = "".join(f"/{path}\n" for path in _with_folders(self.files))
        about = {"list": listing.encode(), **self._members()}
        return {**self.files} | {f"{self.info}.{ending}": data for ending, data in about.items()}

    def md5sums(self) -> bytes:
        """Of all files but the conffiles."""
        return "".join(
            f"{hashlib.md5(data, usedforsecurity=False).hexdigest()}  {path}\n"
            for path, data in sorted(self.files.items())
            if path not in self.conffiles
        ).encode()

    def _members(self) -> dict[str, bytes]:
        listed = "".join(f"/{path}\n" for path in self.conffiles).encode()
        return {"md5sums": self.md5sums(), **self.about} | ({"conffiles": listed} if listed else {})


def pool_path(name: str, version: str, architecture: str = "all") -> str:
    """Where a mirror keeps a package. File names leave out the epoch."""
    return f"pool/{name}_{version.rpartition(':')[2]}_{architecture}.deb"


def mirror(builds: Iterable[Build], vendor: str, key: SigningKey, time: int) -> dict[str, bytes]:
    """The files of a flat repository. It has no `Valid-Until`, so no clock can spoil it."""
    pool = {pool_path(b.name, b.version, b.control["Architecture"]): b for b in builds}
    index = "\n".join(
        stanza({**build.control, "Filename": path, **_measured(build.deb)})
        for path, build in sorted(pool.items())
    ).encode()
    release = {
        "Origin": vendor,
        "Label": vendor,
        "Date": formatdate(time, usegmt=True),
        "SHA256": "\n{SHA256} {Size} Packages".format_map(_measured(index)),
    }
    signed = key.clearsign(stanza(release), time)
    return {"InRelease": signed, "Packages": index} | {path: b.deb for path, b in pool.items()}


def _measured(data: bytes) -> dict[str, str]:
    return {"Size": str(len(data)), "SHA256": hashlib.sha256(data).hexdigest()}


def _with_folders(files: Iterable[str]) -> list[str]:
    return sorted({str(p) for file in files for p in (file, *PurePosixPath(file).parents)})


def _tar(files: Mapping[str, bytes]) -> bytes:
    blocks = []
    for path in _with_folders(files):
        data = files.get(path, b"")
        member = tarfile.TarInfo("./" if path == "." else f"./{path}")
        member.size, member.mtime = len(data), _BUILT_AT
        member.type = tarfile.REGTYPE if path in files else tarfile.DIRTYPE
        member.mode = mode_of(path) if path in files else 0o755
        blocks += [member.tobuf(tarfile.USTAR_FORMAT), data, bytes(-len(data) % tarfile.BLOCKSIZE)]
    return b"".join(blocks) + bytes(2 * tarfile.BLOCKSIZE)
