"""The task adapter: diagnose the machine, repair what is in the way, and install."""

import json
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import islice

from degenbench import DegenbenchError
from degenbench.formats import read_stanzas
from degenbench.kit import Job
from degenbench_reference.packages.resolver import resolve
from degenbench_reference.packages.survey import WRITE, Files, read_files, shell, sound_mirrors
from degenbench_reference.packages.upgrade import finish_upgrade

_STATUS = "var/lib/dpkg/status"
_PREFERENCES = re.compile(r"etc/apt/preferences(\.d/([\w-]+|[\w.-]+\.pref))?")
_SET_SOURCE = """
rm -f etc/apt/sources.list etc/apt/sources.list.d/*
key=$DPKG_ROOT/etc/apt/keyrings/current.${2##*.}
cp "$2" "$key"
echo "deb [signed-by=$key] copy:$DPKG_ROOT/$1 ./" >etc/apt/sources.list
apt-get update --error-on=any
"""


def solve(job: Job) -> None:
    """Take the newest sound mirror, find the one graph, and make it what apt would choose."""
    request = json.loads((job.input / "request.json").read_bytes())
    if "at_least" in request:
        finish_upgrade(job, request["at_least"])
        return
    job.tell("Read the machine, and find the newest mirror that is whole and signed")
    files = read_files(job, "etc/apt", "usr/share/keyrings", "srv", _STATUS)
    mirrors = list(sound_mirrors(job, files, request["vendor_key"]))
    if not mirrors:
        raise DegenbenchError("no mirror is whole and signed by the vendor")
    mirror = max(mirrors, key=lambda each: each.date)
    installed = {stanza["package"]: stanza for stanza in read_stanzas(files[_STATUS])}
    kept = {name: installed[name]["version"] for name in request["keep"]}
    available = [package for each in mirrors for package in each.packages]
    graphs = list(islice(resolve(available, request["install"] | request["pinned"] | kept), 2))
    if len(graphs) != 1:
        raise DegenbenchError(f"{'several graphs meet' if graphs else 'nothing meets'} the request")
    wanted = {name: version for name, version in graphs[0].items() if name not in kept}

    job.tell(f"Point apt to {mirror.folder}, and make it choose the one graph that will do")
    shell(job, _SET_SOURCE, mirror.folder, mirror.key)
    shell(job, WRITE, *_without_stray_pins(files, wanted))
    _pin_where_needed(job, wanted)
    if held := [
        n for n in installed if n not in kept and installed[n]["status"].startswith("hold")
    ]:
        shell(job, 'apt-mark unhold "$@"', *held)
    job.tell(f"Install {len(wanted)} packages")
    surplus = [f"{name}-" for name in installed if name not in graphs[0]]
    shell(job, 'apt-get install --yes --no-install-recommends "$@"', *wanted, *surplus)


def _without_stray_pins(files: Files, wanted: Mapping[str, str]) -> Iterator[str]:
    """The path and the new text of each file of preferences that has one."""
    for path in filter(_PREFERENCES.fullmatch, files):
        pins = list(read_stanzas(files[path]))
        sound = [pin for pin in pins if not _is_stray(pin, wanted)]
        if sound != pins:
            yield path
            yield "".join(_pin(pin["package"], pin["pin"], pin["pin-priority"]) for pin in sound)


def _is_stray(pin: Mapping[str, str], wanted: Mapping[str, str]) -> bool:
    """It forbids the version that is wanted, or favours another."""
    forbids = int(pin["pin-priority"]) < 0
    return any(
        fnmatchcase(version, pin["pin"].removeprefix("version ")) == forbids
        for name, version in wanted.items()
        if fnmatchcase(name, pin["package"])
    )


def _pin_where_needed(job: Job, wanted: Mapping[str, str]) -> None:
    policy = shell(job, 'apt-cache policy "$@"', *wanted).decode()
    candidates = dict(re.findall(r"(?m)^(\S+):\n.*\n +Candidate: (\S+)", policy))
    pins = [_pin(n, f"version {v}", "1001") for n, v in wanted.items() if candidates[n] != v]
    if pins:
        shell(job, WRITE, "etc/apt/preferences.d/toolchain.pref", "".join(pins))


def _pin(package: str, pin: str, priority: str) -> str:
    return f"Package: {package}\nPin: {pin}\nPin-Priority: {priority}\n\n"
