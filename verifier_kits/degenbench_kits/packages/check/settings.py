"""Asking apt what a machine's settings come to. `apt-config` reads them, and runs no hook."""

import posixpath
import shlex
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from degenbench.kit import SYSTEM_PATH, Mismatch
from degenbench_kits.packages.check.harmless import WAIVERS, Settings, require_harmless
from degenbench_kits.packages.check.sources import Run, output_of

_PROGRAMS = ("apt-get", "apt")
_PLACES = ("sourcelist/f", "sourceparts/d", "trusted/f", "trustedparts/d", "main/f")
_PINS = ("Dir::Etc::preferences/f", "Dir::Etc::preferencesparts/d")


@dataclass(frozen=True)
class Places:
    """Where apt looks for sources, for trusted keys and for its last file of settings."""

    sources: str
    source_parts: str
    trusted: str
    trusted_parts: str
    settings: str


def read_settings(run: Run, folder: Path, first: Path, only_listed: bool) -> Iterator[Places]:
    """The places of `apt-get` and of `apt`. `first` holds the settings that the machine began with.

    Raises `Mismatch` if a change to them is not harmless.
    """
    folder.mkdir()
    bare = folder / "bare.conf"
    bare.write_text(f'#include "{first}";\nDir::Etc {{ main "/dev/null"; parts "/dev/null"; }};\n')
    # Put back only once apt has passed the files by, so that these two do not count as changed.
    restored = ("-oDir::Etc::main=apt.conf", "-oDir::Etc::parts=apt.conf.d")
    at_first = {"APT_CONFIG": str(bare)}
    places = [f"Dir::Etc::{place}" for place in _PLACES]
    for name in _PROGRAMS:
        # Under another program's name, apt-config applies that one's `Binary` scope.
        program = folder / name
        program.symlink_to(shutil.which("apt-config", path=SYSTEM_PATH) or "apt-config")
        values = _resolve(run, program, {}, *places, *_PINS, *(f"{w}/b" for w in WAIVERS))
        for waiver in WAIVERS:
            if values.get(f"{waiver}/b") == "true":
                raise Mismatch(f"a setting switches on {waiver} for {name}")
        before = _dump(run, program, at_first, *restored)
        require_harmless(_dump(run, program, {}), before, only_listed)
        for key, usual in _resolve(run, program, at_first, *_PINS).items():
            if posixpath.normpath(values.get(key, "")) != posixpath.normpath(usual):
                raise Mismatch(f"a setting has {name} look elsewhere for its pins")
        # apt 3 has no single file of trusted keys, unless a setting names one.
        values.setdefault("Dir::Etc::trusted/f", "/dev/null")
        if not values.keys() >= {*places}:
            raise Mismatch(f"the settings leave {name} no place for its sources or keys")
        yield Places(*(posixpath.normpath(values[place]) for place in places))


def _resolve(run: Run, program: Path, variables: Mapping[str, str], *keys: str) -> dict[str, str]:
    names = {f"v{number}": key for number, key in enumerate(keys)}
    pairs = (word for pair in names.items() for word in pair)
    told = output_of(run([str(program), "shell", *pairs], variables), "its settings")
    found = (word.partition("=") for word in _words(told))
    return {names[name]: value for name, _, value in found if name in names}


def _dump(run: Run, program: Path, variables: Mapping[str, str], *options: str) -> Settings:
    # In this format, apt escapes each `=` and line end of a key or a value.
    argv = [str(program), *options, "dump", "--empty", "--format", "%F=%V%n"]
    lines = output_of(run(argv, variables), "its settings").split("\n")
    found = ((key.lower(), value) for key, _, value in (line.partition("=") for line in lines))
    return [(key, value) for key, value in found if key != "commandline::asstring"]


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return []
