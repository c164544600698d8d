"""The server in the making: what its vendor offers, what is installed, and how far that got."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from degenbench.kit import Stream
from degenbench_kits.packages.generate.catalogue import WORDS, draw_versions
from degenbench_kits.packages.generate.debs import Build
from degenbench_kits.packages.generate.upgrade.logs import Run, log_files
from degenbench_kits.packages.shared.files import DATABASE, MARKS, STATUS, Versions
from degenbench_kits.packages.shared.stanzas import stanza
from degenbench_kits.packages.shared.upgrade import (
    DIVERSIONS,
    FOREIGN,
    NATIVE,
    Trap,
    UpgradeFault,
    slot_of,
)

OLD, MIDDLE, NEW = AGES = (0, 1, 2)
OLDER = -1
"""A version that only the logs remember."""
State = Literal["untouched", "unpacked", "half-configured", "installed"]
"""How far the interrupted run took a package from its old version to its middle one."""

_ENDINGS = "bank brook croft dale field ford gate holm mere moor ridge stead wick wood"


@dataclass
class Installed:
    """A package that is on the server."""

    age: int
    state: State
    automatic: bool
    held: bool = False
    pending_trigger: str = ""


class Server:
    """Each package has up to three ages, and is known by its slot."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        names = (word + ending for word in WORDS for ending in _ENDINGS.split())
        self._names = iter(stream.shuffled(names))
        self._versions: dict[str, Sequence[str]] = {}
        self.vendor = stream.choice(WORDS)
        self.builds: dict[tuple[str, int], Build] = {}
        self.installed: dict[str, Installed] = {}
        self.at_least: Versions = {}
        self.forced: Versions = {}
        """The changes that leave no choice."""
        self.files: dict[str, bytes | None] = {}
        """Where the server differs from its packages. None stands for a file that is gone."""
        self.diversions: list[tuple[str, str, str]] = []
        self.earlier_run, self.last_run = Run("2024-06-11", True), Run("2025-03-04", False)
        self.traps: dict[UpgradeFault, Trap] = {}

    def name(self, form: str = "{}") -> str:
        """A name that nothing else has."""
        return form.format(next(self._names))

    def version(self, name: str, age: int) -> str:
        """The same for every architecture."""
        if name not in self._versions:
            self._versions[name] = draw_versions(self._stream)
        return self._versions[name][age - OLDER]

    def relation(self, name: str, operator: str, age: int) -> str:
        """As `Depends` and `Breaks` spell it."""
        return f"{name} ({operator} {self.version(name, age)})"

    def offer(
        self,
        name: str,
        age: int,
        fields: Mapping[str, Sequence[str]] | None = None,
        *,
        architecture: str = NATIVE,
        files: Mapping[str, str] | None = None,
        about: Mapping[str, str] | None = None,
    ) -> Build:
        """Put a build on the mirror."""
        control = {
            "Package": name,
            "Version": self.version(name, age),
            "Architecture": architecture,
            "Maintainer": f"{self.vendor.title()} <packages@{self.vendor}.invalid>",
            **{field: ", ".join(values) for field, values in (fields or {}).items() if values},
            "Description": f"part of the {self.vendor.title()} suite",
        }
        code = {f"usr/lib/{architecture}/{name}.so": f"{self._stream.token(32)}\n"}
        build = Build(control, _encoded(code | {**(files or {})}), _encoded(about or {}))
        self.builds[slot_of(name, architecture), age] = build
        return build

    def install(
        self,
        name: str,
        age: int = OLD,
        state: State = "untouched",
        *,
        architecture: str = NATIVE,
        automatic: bool = False,
    ) -> Installed:
        """Have it on the server. Whatever the interrupted run touched is at its middle age."""
        found = Installed(age if state == "untouched" else MIDDLE, state, automatic)
        self.installed[slot := slot_of(name, architecture)] = found
        if state != "untouched":
            self.last_run.upgrades[slot] = self.version(name, OLD), self.version(name, MIDDLE)
        if state in ("half-configured", "installed"):
            self.last_run.said[slot] = []
        return found

    def request(self, name: str) -> None:
        """Ask for its newest version."""
        self.at_least[name] = self.forced[slot_of(name, NATIVE)] = self.version(name, NEW)

    def contents(self) -> dict[str, bytes]:
        """The installed files, with dpkg's and apt's records of them."""
        found: dict[str, bytes | None] = {}
        status, journal, marks = [], [], []
        said = self.last_run.said
        order = sorted(said, key=lambda slot: (self.installed[slot].state != "installed", slot))
        last_run = replace(self.last_run, said={slot: said[slot] for slot in order})
        for slot, each in sorted(self.installed.items()):
            build = self.builds[slot, each.age]
            diverted = {path: to for path, to, owner in self.diversions if owner != build.name}
            found |= {diverted.get(path, path): data for path, data in build.installed().items()}
            if each.state == "unpacked":
                old = self.builds[slot, OLD]
                found |= {f"{path}.dpkg-new": build.files[path] for path in build.conffiles}
                found |= {path: old.files[path] for path in old.conffiles}
            for path, data in self._obsolete(slot).items():
                found[path] = data
                listing = f"{build.info}.list"
                found[listing] = (found[listing] or b"") + f"/{path}\n".encode()
            # The run that configures had not yet folded its journal into the status.
            is_journalled = each.state in ("half-configured", "installed")
            status.append(self._record(slot, "unpacked" if is_journalled else each.state))
            if is_journalled:
                journal.append((each.state != "installed", self._record(slot, each.state)))
            if each.automatic:
                mark = {"Package": build.name, "Architecture": slot.partition(":")[2]}
                marks.append(stanza(mark | {"Auto-Installed": "1"}))
        texts = {
            STATUS: "\n".join([*status, ""]),
            MARKS: "\n".join([*marks, ""]),
            DIVERSIONS: "".join(f"/{p}\n/{to}\n{by}\n" for p, to, by in sorted(self.diversions)),
            f"{DATABASE}/arch": f"{NATIVE}\n{FOREIGN}\n",
            f"{DATABASE}/info/format": "1\n",
            **log_files(self.earlier_run, last_run),
            **{f"{DATABASE}/updates/{n:04}": text for n, (_, text) in enumerate(sorted(journal))},
        }
        found |= _encoded(texts) | self.files
        return {path: data for path, data in found.items() if data is not None}

    def _obsolete(self, slot: str) -> dict[str, bytes]:
        """The conffiles that the run left behind. dpkg forgets one that had been deleted."""
        if self.installed[slot].state != "installed":
            return {}
        old, new = self.builds[slot, OLD], self.builds[slot, MIDDLE]
        left = (p for p in old.conffiles if p not in new.files and p not in self.files)
        return {path: old.files[path] for path in left}

    def _record(self, slot: str, state: State) -> str:
        each = self.installed[slot]
        build, fields = self.builds[slot, each.age], {}
        word: str = "installed" if state == "untouched" else state
        if word != "installed":
            fields["Config-Version"] = self.builds[slot, OLD].version
        if each.pending_trigger:
            word, fields["Triggers-Pending"] = "triggers-pending", each.pending_trigger
        configured = self.builds[slot, OLD] if state == "unpacked" else build
        sums = [f"\n/{path} {_md5(configured.files[path])}" for path in configured.conffiles]
        sums += [f"\n/{path} {_md5(data)} obsolete" for path, data in self._obsolete(slot).items()]
        if sums:
            fields["Conffiles"] = "".join(sums)
        want = "hold" if each.held else "install"
        return stanza(
            {"Package": build.name, "Status": f"{want} ok {word}", **build.control, **fields}
        )


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def _encoded(texts: Mapping[str, str]) -> dict[str, bytes]:
    return {path: text.encode() for path, text in texts.items()}
