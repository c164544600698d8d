"""The packages of a mirror, with what is inside each."""

import io
import tarfile
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property, cmp_to_key

from degenbench.formats import DebianPackage, DebianRelation, read_stanzas
from degenbench_reference.packages.survey import Files

_AR_MAGIC, _AR_HEADER = 8, 60


class Deb:
    """One build on a mirror."""

    def __init__(self, stanza: Mapping[str, str], folder: str, files: Files) -> None:
        self.package = DebianPackage.from_stanza(stanza)
        self.path = f"{folder}/{stanza['filename']}"
        self._data = files[self.path]

    @cached_property
    def files(self) -> Files:
        """What it installs."""
        return self._member(b"data.tar")

    @cached_property
    def about(self) -> Files:
        """Its control file and maintainer scripts."""
        return self._member(b"control.tar")

    def is_after(self, version: str) -> bool:
        """By dpkg's order."""
        return self.package.meets(DebianRelation(self.package.name, ">>", version))

    def _member(self, name: bytes) -> Files:
        at = _AR_MAGIC
        while not self._data.startswith(name, at):
            size = int(self._data[at + 48 : at + 58])
            at += _AR_HEADER + size + size % 2
        with tarfile.open(fileobj=io.BytesIO(self._data[at + _AR_HEADER :])) as tar:
            opened = ((each.name, tar.extractfile(each)) for each in tar if each.isreg())
            return {path.removeprefix("./"): file.read() for path, file in opened if file}


def slot_of(package: DebianPackage, native: str) -> str:
    """Its name and architecture, as apt spells them."""
    return f"{package.name}:{native if package.architecture == 'all' else package.architecture}"


def read_pool(files: Files, native: str) -> dict[str, dict[str, Deb]]:
    """Each build by slot and version, the oldest first."""
    debs = [
        Deb(stanza, path.removesuffix("/Packages"), files)
        for path in files
        if path.startswith("srv/") and path.endswith("/Packages")
        for stanza in read_stanzas(files[path])
    ]
    by_slot = defaultdict(list)
    for deb in debs:
        by_slot[slot_of(deb.package, native)].append(deb)
    rising = cmp_to_key(_compare)
    return {
        slot: {deb.package.version: deb for deb in sorted(builds, key=rising)}
        for slot, builds in by_slot.items()
    }


def _compare(first: Deb, second: Deb) -> int:
    return 1 if first.is_after(second.package.version) else -1
