"""Laying out a captured machine in a sandbox, for apt to say what its configuration means."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import lru_cache

from degenbench import Ended, Task, Unavailable
from degenbench.kit import Mismatch
from degenbench_kits.packages.check.settings import Places, read_settings
from degenbench_kits.packages.check.sources import Source, read_sources
from degenbench_kits.packages.shared.files import APT, MARKED_ROOT, ROOT, TRUTH, WORK_MARK, Truth
from degenbench_kits.packages.shared.machine import Machine
from degenbench_kits.packages.world.root import fresh_root

_SECONDS = 60
_USUAL = ("sources.list", "sources.list.d", "trusted.gpg", "trusted.gpg.d", "apt.conf")
_SETTINGS, _SOURCES = f"{APT}/apt.conf", f"{APT}/sources.list"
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
    """
    files = {**machine.files} | dict.fromkeys(machine.irregular, _UNREADABLE)
    if not any(path.startswith(_SETTINGS) for path in files):
        files = {path: data for path, data in files.items() if path.startswith(_SOURCES)}
    try:
        return _survey(task, tuple(sorted(files.items())), level)
    except Mismatch:
        try:
            _survey(task, _SOUND, level)
        except Mismatch as error:
            raise Unavailable(f"apt does not work here ({error}); use apt 2.4 or later") from error
        raise


@lru_cache(maxsize=8)
def _survey(task: Task, files: tuple[tuple[str, bytes], ...], level: str) -> tuple[View, ...]:
    with fresh_root(dict(files), task, level) as (sandbox, work):

        def run(argv: Sequence[str], variables: Mapping[str, str]) -> Ended:
            return sandbox.run(argv, seconds=_SECONDS, environment=variables)

        def marked(text: str) -> str:
            return text.replace(str(work), WORK_MARK)

        seen = [Places(*(f"{work / ROOT}/{APT}/{name}" for name in _USUAL))]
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
