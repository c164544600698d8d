"""The vendor's packages, drawn so that exactly one set of them meets the request.

Each library has an old and a right version, and some an older or a new one. Whatever needs the
right version rules out the earlier ones. A pin rules out the new one, or else it clashes with what
must be there.
"""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from importlib import resources
from typing import Literal, get_args

from degenbench.kit import Stream
from degenbench_kits.packages.generate.debs import Build
from degenbench_kits.packages.shared.files import Fault
from degenbench_kits.packages.variant import PackagesVariant

Age = Literal["older", "old", "right", "new"]

_WORDS = (
    "alder amber aspen basalt birch bramble cedar cobalt dune ember fennel flint garnet gorse "
    "hazel heath ivory jasper juniper kelp larch lichen marl nettle ochre onyx pumice quartz "
    "rowan sedge shale sorrel tansy thistle umber vetch willow yarrow"
)
WORDS = _WORDS.split()
# Old, right and new. All but the first sort otherwise as text or as decimal numbers.
_NUMBERINGS = (
    ("{a}.{b}-1", "{a}.{c}-1", "{z}.0-1"),
    ("{a}.9-{b}", "{a}.1{b}-1", "{a}.1{c}-1"),
    ("{a}.{b}~rc{c}-1", "{a}.{b}-1", "{a}.{b}+r{c}-1"),
    ("{z}.{b}-2", "1:{a}.{b}-1", "1:{a}.{c}-1"),
    ("{a}.{b}-9", "{a}.{b}-1{c}", "{z}.{b}~beta1-1"),
)
_LIBRARY_FAULTS: tuple[Fault, ...] = ("stray_pin", "hold", "too_new")
_MARK_DIGITS = 16


def draw_versions(stream: Stream) -> list[str]:
    """Four versions in rising order."""
    a, b = stream.between(1, 7), stream.between(1, 4)
    numbers = {"a": a, "b": b, "c": stream.between(b + 1, 9), "z": a + 1}
    return [f"0.{b}-1", *(text.format(**numbers) for text in stream.choice(_NUMBERINGS))]


class Catalogue:
    """Every build by name and age. The right builds of the names in `graph` are the answer."""

    def __init__(self, variant: PackagesVariant, faults: Collection[Fault], stream: Stream) -> None:
        self._stream = stream
        self._words = iter(stream.shuffled(WORDS))
        self._versions: dict[str, dict[Age, str]] = {}
        self.builds: dict[tuple[str, Age], Build] = {}
        self.vendor = next(self._words)
        self.tool = f"{next(self._words)}-{stream.choice(('cc', 'build', 'sdk'))}"
        self.kept = f"{next(self._words)}-{stream.choice(('agent', 'monitor', 'backup'))}"
        libraries = [f"lib{next(self._words)}" for _ in range(stream.between(*variant.libraries))]
        # The last ones, since they depend on nothing and so can be installed from the start.
        self.pinned = libraries[-stream.between(*variant.pinned) :]
        free = libraries[: -len(self.pinned)]
        chosen = zip(_LIBRARY_FAULTS, stream.shuffled(free), strict=False)
        self.culprits: dict[Fault, str] = {fault: name for fault, name in chosen if fault in faults}
        self.recommended = f"{self.tool}-examples" if variant.decoys else None
        self.graph = [self.tool, self.kept, *libraries]

        self._needs: dict[str, list[str]] = {name: [] for name in self.graph}
        for index, library in enumerate(libraries):
            users = [self.tool, *free[:index]]
            for user in stream.sample(users, stream.between(1, min(2, len(users)))):
                self._needs[user].append(library)
        self._needs[self.kept] = [self.culprits.get("hold") or stream.choice(libraries)]
        self.before: dict[str, Age] = {
            name: "right" if name in (self.kept, *self.pinned) else "old"
            for name in self._needed_by(self.kept)
        }
        self._virtual = f"{self.vendor}-linker" if "virtual_conflict" in faults else None
        self._add_all(libraries)

    def version(self, name: str, age: Age) -> str:
        """The version of a package at one of its ages, whether or not that was built."""
        if name not in self._versions:
            self._versions[name] = dict(
                zip(get_args(Age), draw_versions(self._stream), strict=True)
            )
        return self._versions[name][age]

    def prints(self, argument: str) -> str:
        """What the target command prints once the right graph is installed."""
        loaded = (self.builds[name, "right"] for name in self.graph if name != self.kept)
        text = "".join(f"{line}\n" for line in (*sorted(map(_mark_of, loaded)), argument))
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def forged(self, name: str) -> Build:
        """The right build with other code in it, of the same size."""
        build = self.builds[name, "right"]
        mark, other = _mark_of(build).encode(), self._stream.token(_MARK_DIGITS).encode()
        return Build(
            build.control, {p: data.replace(mark, other) for p, data in build.files.items()}
        )

    def _needed_by(self, name: str) -> list[str]:
        found = [name]
        for each in found:
            found += [needed for needed in self._needs[each] if needed not in found]
        return found

    def _add_all(self, libraries: list[str]) -> None:
        of_tool: list[tuple[str, str]] = []
        of_either: list[tuple[str, str]] = []
        of_kept: list[tuple[str, str]] = []
        if self._virtual:
            interface = f"{self.vendor}-tracer"
            first_choice = self._add_providers(self._virtual, interface)
            of_tool.append(("Depends", f"{first_choice} | {self._virtual} (>= 2)"))
            of_either.append(("Depends", self._virtual))
            of_kept.append(("Provides", interface))
        if self.recommended:
            of_tool.append(("Recommends", self.recommended))
            self._add(self.recommended, "right")
        self._add(self.tool, "old", of_either)
        self._add(self.tool, "right", of_tool)
        self._add(self.kept, "right", [*of_either, *of_kept])
        self._add(self.kept, "new", [*of_either, *of_kept])
        for library in libraries:
            if self._stream.chance(0.5):
                self._add(library, "older")
            self._add(library, "old")
            self._add(library, "right")
        for library in self.pinned:
            self._add(library, "new")
        if too_new := self.culprits.get("too_new"):
            breaks_kept = ("Breaks", self._relation(self.kept, "<<", "new"))
            self._add(too_new, "new", [self._stream.choice((breaks_kept, self._unpinning()))])

    def _add_providers(self, virtual: str, interface: str) -> str:
        """Only one of the four will do. Returns the one that conflicts with what is kept."""
        outdated, right, clashing, demanding = (f"{next(self._words)}-ld" for _ in range(4))
        providers = {
            outdated: [],
            right: [],
            clashing: [("Conflicts", interface)],
            demanding: [self._unpinning()],
        }
        for name, relations in providers.items():
            provides = ("Provides", f"{virtual} (= {1 if name == outdated else 2})")
            shared = [provides, ("Conflicts", virtual), ("Replaces", virtual)]
            self._add(name, "right", [*shared, *relations], module=virtual)
        self.before[outdated] = "right"
        self.graph.append(right)
        self.culprits["virtual_conflict"] = clashing
        return clashing

    def _unpinning(self) -> tuple[str, str]:
        return "Depends", self._relation(self._stream.choice(self.pinned), ">=", "new")

    def _relation(self, name: str, operator: str, age: Age) -> str:
        return f"{name} ({operator} {self.version(name, age)})"

    def _on_libraries(self, name: str, age: Age) -> Iterable[tuple[str, str]]:
        for library in self._needs.get(name, ()):
            if age in ("older", "old") or name == self.kept or library in self.pinned:
                yield "Depends", self._relation(library, ">=", "old")
            elif self._stream.chance(0.7):
                yield "Depends", self._relation(library, ">=", "right")
            else:
                yield "Depends", library
                yield "Breaks", self._relation(library, "<<", "right")

    def _add(
        self, name: str, age: Age, relations: Sequence[tuple[str, str]] = (), module: str = ""
    ) -> None:
        control = {
            "Package": name,
            "Version": self.version(name, age),
            "Architecture": "all",
            "Maintainer": f"{self.vendor.title()} Tools <packages@{self.vendor}.invalid>",
        }
        for field, relation in (*self._on_libraries(name, age), *relations):
            control[field] = f"{control[field]}, {relation}" if field in control else relation
        control["Description"] = f"part of the {self.vendor.title()} tools"
        loads = list(self._needs.get(name, ()))
        files = {}
        if name == self.tool:
            loads += [self._virtual] if self._virtual else []
            script = resources.files(__package__).joinpath("command.sh")
            files[f"usr/bin/{name}"] = script.read_text(encoding="utf-8").encode()
        code = f'{" ".join(["need", *loads])}\nmarks="$marks {self._stream.token(_MARK_DIGITS)}"\n'
        files[f"usr/lib/{module or name}/module.sh"] = code.encode()
        self.builds[name, age] = Build(control, files)


def _mark_of(build: Build) -> str:
    (code,) = (data for path, data in build.files.items() if path.endswith("/module.sh"))
    return code.decode().split()[-1].rstrip('"')
