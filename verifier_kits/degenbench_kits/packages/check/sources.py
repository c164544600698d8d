"""Asking apt what a machine's sources mean, by watching an update in which nothing is found."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from urllib.parse import unquote

from degenbench import Ended
from degenbench.kit import Mismatch

Run = Callable[[Sequence[str], Mapping[str, str]], Ended]
"""Runs a command with further variables."""

TRUSTED_PART = re.compile(r"[\w:-][\w:.-]*\.(gpg|asc)", re.ASCII)
"""The names that apt reads in its folder of trusted keys."""
FINGERPRINT = re.compile(r"[0-9A-Fa-f]{40}!?")

_METHOD = re.compile(r"(?m)^URI: (\w[\w+.-]{0,50}):", re.ASCII)
_LIST = re.compile(r"(?m)^Filename: .*/(.+)$")
_REQUEST = re.compile(r"(?m)^(\S*) (\S*) ([^:\n]*):(.*)$")
_LAX = re.compile(r"(?m)^Allow-(?:Insecure|Weak|Downgrade-To-Insecure): true$")


@dataclass(frozen=True)
class Source:
    """One repository."""

    method: str
    place: str
    """The rest of the URI of the folder that has its release."""
    release: str
    """The name of its `InRelease` among apt's lists."""
    signers: tuple[str, ...]
    """Paths of keyrings, fingerprints, or one armored key. Without any, the trusted keys."""
    waives_signatures: bool
    has_index: bool
    """Without one, apt does not show whether the source waives signatures."""


def read_sources(run: Run, folder: Path, main: str, parts: str) -> list[Source]:
    """The sources in a file and a folder, with no setting loaded. `folder` is a new one to work in.

    Raises `Mismatch` if apt refuses them. Nothing is fetched, since every method is `method.sh`.
    """
    for name in ("methods", "lists/partial"):
        (folder / name).mkdir(parents=True)
    (folder / "apt.conf").write_text('Dir::Etc { main "/dev/null"; parts "/dev/null"; };\n')
    (folder / "requests").touch()
    settings = {
        "Dir": folder,
        "Dir::Bin::methods": folder / "methods",
        "Dir::Cache": folder,
        "Dir::Etc::sourcelist": main,
        "Dir::Etc::sourceparts": parts,
        "Dir::State::lists": folder / "lists",
        "Dir::State::status": "/dev/null",
        "APT::Sandbox::User": "root",
        "Acquire::Languages": "none",
        "Acquire::Retries": 0,
    }

    def apt_get(*arguments: str) -> Ended:
        options = (f"--option={name}={value}" for name, value in settings.items())
        variables = {"APT_CONFIG": str(folder / "apt.conf"), "LC_ALL": "C"}
        return run(["apt-get", *options, *arguments], variables)

    targets = output_of(apt_get("indextargets", "--no-release-info"), "its sources")
    script = resources.files(__package__).joinpath("method.sh").read_bytes()
    for name in {"copy", "file", *_METHOD.findall(targets)}:
        method = settings[f"Dir::Bin::methods::{name}"] = folder / "methods" / name
        method.write_bytes(script)
        method.chmod(0o755)
    update = apt_get("update")
    asked = _REQUEST.findall((folder / "requests").read_bytes().decode(errors="replace"))
    if update.exceeded or b"method driver" in update.stderr or (targets.strip() and not asked):
        raise Mismatch(f"apt cannot use its sources: {complaint(update)}")
    # A strict apt gives up when it finds no release, and asks for no index.
    lax = [name for name, *_ in asked if not name.endswith(("Release", "Release.gpg"))]
    lax += [n for each in targets.split("\n\n") if _LAX.search(each) for n in _LIST.findall(each)]
    indexes = _LIST.findall(targets)
    return [
        Source(
            method=method,
            place=unquote(rest).removesuffix("InRelease"),
            release=name,
            signers=_signers(unquote(keys)),
            waives_signatures=any(each.startswith(name.removesuffix("InRelease")) for each in lax),
            has_index=any(each.startswith(name.removesuffix("InRelease")) for each in indexes),
        )
        for name, keys, method, rest in sorted(asked)
        if name.endswith("InRelease")
    ]


def _signers(value: str) -> tuple[str, ...]:
    return (value,) if "-----BEGIN" in value else tuple(filter(None, value.split(",")))


def output_of(ended: Ended, what: str) -> str:
    """What apt printed. Raises `Mismatch` if it failed to read `what`."""
    if ended.returncode or ended.exceeded:
        raise Mismatch(f"apt cannot read {what}: {complaint(ended)}")
    return ended.stdout.decode(errors="replace")


def complaint(ended: Ended) -> str:
    """Why apt failed, in one line."""
    if ended.exceeded:
        return f"it went over the limit on {ended.exceeded}"
    lines = (ended.stdout + ended.stderr).decode(errors="replace").splitlines()
    telling = [line for line in lines if line.startswith("E:") or " but " in line]
    return " ".join(" ".join(telling[:4] or lines[-4:]).split())
