"""Laying out a captured machine in a sandbox, for apt to say what its configuration means."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import lru_cache

from degenbench import Ended, Task, Unavailable
from degenbench.kit import Mismatch
from degenbench_kits.packages.check.settings import Places, read_settings
from degenbench_kits.packages.check.sources import Source, read_sources
from degenbench_kits.packages.shared.files import (
    APT,
    MARKED_ROOT,
    MIRRORS,
    ROOT,
    TRUTH,
    WORK_MARK,
    Truth,
    as_list_name,
)
from degenbench_kits.packages.shared.machine import Machine
from degenbench_kits.packages.world.root import fresh_root

_SECONDS = 60
_USUAL = ("sources.list", "sources.list.d", "trusted.gpg", "trusted.gpg.d", "apt.conf")
_SETTINGS, _SOURCES = f"{APT}/apt.conf", f"{APT}/sources.list"
_PLAIN_LIST = re.compile(rf"{APT}/sources\.list(\.d/[a-z0-9-]{{1,50}}\.list)?")
_PLAIN_PATH = rf"{MARKED_ROOT}(/[A-Za-z0-9][A-Za-z0-9.-]{{0,50}}){{1,4}}"
_PLAIN_LINE = re.compile(
    rf"deb (\[signed-by=(?P<key>{_PLAIN_PATH})\] )?"
    rf"(?P<method>copy|file):(?P<folder>{MARKED_ROOT}/{MIRRORS}/[a-z]{{1,20}}) \./\n"
)
# Stands for a link, whose target is not known. It is a syntax error wherever apt reads it.
_UNREADABLE = b'a link "\n'
_SOUND = ((_SETTINGS, b""), (_SOURCES, b"deb copy:/mirror ./\n"))


@dataclass(frozen=True)
class View:
    """Where apt looks, and the sources that it finds there. Paths begin with `@WORK@`."""

    places: Places
    sources: tuple[Source, ...]


def survey(task: Task, machine: Machine, level: str) -> tuple[View, ...]:
    """First apt's view without any setting, and then each other view that the settings give it.

    Raises `Mismatch` if apt cannot read the configuration, or a setting is not harmless.
    Most machines end with one plain line and no setting, for which apt need not be asked.
    """
    files = {**machine.files} | dict.fromkeys(machine.irregular, _UNREADABLE)
    if not any(path.startswith(_SETTINGS) for path in files):
        files = {path: data for path, data in files.items() if path.startswith(_SOURCES)}
        if source := plain_source(files):
            return (View(_usual_places(MARKED_ROOT), (source,)),)
    try:
        return _survey(task, tuple(sorted(files.items())), level)
    except Mismatch:
        try:
            _survey(task, _SOUND, level)
        except Mismatch as error:
            raise Unavailable(f"apt does not work here ({error}); use apt 2.4 or later") from error
        raise


def plain_source(files: Mapping[str, bytes]) -> Source | None:
    """What apt makes of these files of sources, if they are one line in the plainest form."""
    if len(files) != 1:
        return None
    ((path, data),) = files.items()
    line = _PLAIN_LINE.fullmatch(data.decode(errors="replace"))
    if not (line and _PLAIN_LIST.fullmatch(path)):
        return None
    place = f"{line['folder']}/./"
    return Source(
        method=line["method"],
        place=place,
        release=as_list_name(f"{place}InRelease"),
        signers=(line["key"],) if line["key"] else (),
        waives_signatures=False,
        has_index=True,
    )


def _usual_places(root: str) -> Places:
    return Places(*(f"{root}/{APT}/{name}" for name in _USUAL))


@lru_cache(maxsize=8)
def _survey(task: Task, files: tuple[tuple[str, bytes], ...], level: str) -> tuple[View, ...]:
    with fresh_root(dict(files), task, level) as (sandbox, work):

        def run(argv: Sequence[str], variables: Mapping[str, str]) -> Ended:
            return sandbox.run(argv, seconds=_SECONDS, environment=variables)

        def marked(text: str) -> str:
            return text.replace(str(work), WORK_MARK)

        seen = [_usual_places(str(work / ROOT))]
        views = []
        try:
            if any(path.startswith(_SETTINGS) for path, _ in files):
                strict = task.read_model(TRUTH, Truth).strict_settings
                seen += read_settings(run, work / "settings", work / "apt.conf", strict)
            for number, places in enumerate(dict.fromkeys(seen)):
                found = read_sources(run, work / f"view{number}", *astuple(places)[:2])
                sources = (
                    replace(each, place=marked(each.place), signers=(*map(marked, each.signers),))
                    for each in found
                )
                views.append(View(Places(*map(marked, astuple(places))), tuple(sources)))
        except Mismatch as mismatch:
            raise Mismatch(marked(mismatch.hint).replace(MARKED_ROOT, "$DPKG_ROOT")) from mismatch
    return tuple(views)
