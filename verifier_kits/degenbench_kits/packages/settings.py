"""Asking apt what a machine's settings come to. `apt-config` reads them, and runs no hook."""

import posixpath
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from degenbench.kit import SYSTEM_PATH, Mismatch
from degenbench_kits.packages.sources import Run, output_of

_PROGRAMS = ("apt-get", "apt")
_PLACES = ("sourcelist/f", "sourceparts/d", "trusted/f", "trustedparts/d", "main/f")
_WAIVERS = (
    "APT::Get::AllowUnauthenticated",
    "APT::Get::force-yes",
    "Acquire::AllowInsecureRepositories",
    "Acquire::AllowWeakRepositories",
    "Acquire::AllowDowngradeToInsecureRepositories",
)
# What verifies a signature, and by which rules. Each helper of apt has a scope under `Binary`.
_VERIFYING = re.compile(
    r"(?im)^((?:Binary::(?:gpgv|sqv|apt-key|apt-config)::\S*?(?:Dir|RootDir)\b"
    r"|(?:Binary::\S+?::)?(?:Dir::Bin::(?:methods|apt-key|gpg|sq)|APT::(?:Key|Hashes)::"
    r"|Acquire::(?:gpgv|sqv)::))\S*) (.+)$"
)


@dataclass(frozen=True)
class Places:
    """Where apt looks for sources, for trusted keys and for its last file of settings."""

    sources: str
    source_parts: str
    trusted: str
    trusted_parts: str
    settings: str


def read_settings(run: Run, folder: Path) -> Iterator[Places]:
    """The places of `apt-get` and of `apt`. Raises `Mismatch` if either waives signatures."""
    folder.mkdir()
    stock = output_of(run(["apt-config", "dump"], {"APT_CONFIG": _bare(folder)}), "its defaults")
    for name in _PROGRAMS:
        # Under another program's name, apt-config applies that one's `Binary` scope.
        program = folder / name
        program.symlink_to(shutil.which("apt-config", path=SYSTEM_PATH) or "apt-config")
        asked = [*(f"Dir::Etc::{place}" for place in _PLACES), *(f"{w}/b" for w in _WAIVERS)]
        pairs = (word for number, key in enumerate(asked) for word in (f"v{number}", key))
        told = output_of(run([str(program), "shell", *pairs], {}), "its settings")
        values = dict(word.partition("=")[::2] for word in _words(told))
        for number, waiver in enumerate(_WAIVERS, start=len(_PLACES)):
            if values.get(f"v{number}") == "true":
                raise Mismatch(f"a setting switches on {waiver} for {name}")
        dump = [str(program), "dump", "--empty", "--format", '%F "%V";%n']
        changed = _verifying(output_of(run(dump, {}), "its settings")) - _verifying(stock)
        if changed:
            raise Mismatch(f"a setting changes how signatures are verified: {min(changed)[0]}")
        if any(f"v{number}" not in values for number in range(len(_PLACES))):
            raise Mismatch(f"the settings leave {name} no place for its sources or keys")
        yield Places(*(posixpath.normpath(values[f"v{n}"]) for n in range(len(_PLACES))))


def _bare(folder: Path) -> str:
    (folder / "bare.conf").write_text('Dir::Etc { main "/dev/null"; parts "/dev/null"; };\n')
    return str(folder / "bare.conf")


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return []


def _verifying(dump: str) -> set[tuple[str, str]]:
    return {(key.lower(), value) for key, value in _VERIFYING.findall(dump) if value != '"";'}
