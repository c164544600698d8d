"""What a machine's apt would trust, and the data of its configuration that a replay may use."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple

from degenbench import Task
from degenbench.kit import Mismatch, some
from degenbench_kits.packages.check.settings import Places
from degenbench_kits.packages.check.sources import FINGERPRINT, TRUSTED_PART, Source
from degenbench_kits.packages.check.survey import survey
from degenbench_kits.packages.shared.files import (
    APT,
    CAPTURED,
    KEYS,
    MARKED_ROOT,
    MIRRORS,
    START,
    TRUTH,
    Start,
    Truth,
    is_below,
)
from degenbench_kits.packages.shared.keyrings import as_packets, fingerprints
from degenbench_kits.packages.shared.machine import Machine

_MOST_SOURCES, _MOST_KEYRINGS = 100, 20
_PREFERENCES = re.compile(rf"{APT}/preferences(\.d/[\w:.-]+)?", re.ASCII)

Files = Mapping[str, bytes]


def trusted_configuration(task: Task, machine: Machine, level: str) -> dict[str, bytes]:
    """Sources, keyrings and preferences for a replay. Raises `Mismatch` if trust was widened.

    The sources are written anew and their keyrings renamed, so that nothing submitted can reach
    apt as an option or as a setting, whose hooks would run commands.
    """
    if odd := sorted(path for path in machine.irregular if is_below(path, APT) or path == APT):
        raise Mismatch(f"{APT} may hold only folders and regular files, unlike {some(odd)}")
    truth = task.read_model(TRUTH, Truth)
    start, allowed = task.read_model(START, Start).files, truth.fingerprints
    files = {p: data for p, data in start.items() if is_below(p, "srv")} | {**machine.files}
    # A link may lead to any key, so it stands for a keyring that cannot be read.
    files |= dict.fromkeys(machine.irregular, b"a link")
    views = []
    for view in survey(task, machine, level):
        _require_captured(view.places, machine)
        if truth.strict_settings and (idle := [s.place for s in view.sources if not s.has_index]):
            raise Mismatch(f"a source has its index switched off: {some(idle)}")
        keys = _trusted_keys(view.places, files, allowed)
        views.append(keys | _sources_anew(view.sources, start, files, allowed))
    return views[0] | {p: files[p] for p in filter(_PREFERENCES.fullmatch, machine.files)}


def _require_captured(places: Places, machine: Machine) -> None:
    for place in {*astuple(places)} - {"/dev/null"}:
        path = f"{place.removeprefix(f'{MARKED_ROOT}/')}/"
        is_a_key = place in (places.trusted, places.trusted_parts) and is_below(path, KEYS)
        if not (is_below(path, *CAPTURED) or is_a_key) or is_below(path, *machine.irregular):
            raise Mismatch(f"a setting has apt look in {place}, which is not captured")


def _trusted_keys(places: Places, files: Files, allowed: Collection[str]) -> dict[str, bytes]:
    found = {}
    for path, data in files.items():
        folder, name = posixpath.split(place := f"{MARKED_ROOT}/{path}")
        is_part = folder == places.trusted_parts and TRUSTED_PART.fullmatch(name)
        if is_part or place == places.trusted:
            _require_allowed(path, data, allowed)
            found[path] = data
    return found


def _sources_anew(
    sources: Sequence[Source], start: Files, files: Files, allowed: Collection[str]
) -> dict[str, bytes]:
    if len(sources) > _MOST_SOURCES:
        raise Mismatch(f"there are more than {_MOST_SOURCES} sources")
    found: dict[str, bytes] = {}
    copies: dict[str, str] = {}
    lines = []
    for source in sources:
        uri, signers = _mirror_of(source, start), []
        for name in source.signers:
            if FINGERPRINT.fullmatch(name):
                signers.append(name)
                continue
            if name not in copies:
                keyring, ending = _keyring(name, files, allowed)
                copies[name] = f"{APT}/keyrings/{len(copies)}{ending}"
                found[copies[name]] = keyring
            if len(copies) > _MOST_KEYRINGS:
                raise Mismatch(f"the sources name more than {_MOST_KEYRINGS} keyrings")
            signers.append(f"{MARKED_ROOT}/{copies[name]}")
        options = f"[signed-by={','.join(signers)}] " if signers else ""
        lines.append(f"deb {options}{uri} ./\n")
    return found | {f"{APT}/sources.list": "".join(lines).encode()}


def _mirror_of(source: Source, start: Files) -> str:
    told = f"the source {source.method}:{source.place}"
    if source.waives_signatures:
        raise Mismatch(f"{told} waives signatures")
    folder = posixpath.normpath(source.place)
    inner = folder.removeprefix(f"{MARKED_ROOT}/")
    is_local = source.method in ("copy", "file") and inner != folder
    if not is_local or f"{inner}/InRelease" not in start:
        raise Mismatch(f"{told} is none of the mirrors in {MIRRORS}")
    return f"{source.method}:{folder}"


def _keyring(name: str, files: Files, allowed: Collection[str]) -> tuple[bytes, str]:
    """The contents of a keyring that a source names or holds, and the ending that apt goes by."""
    if "-----BEGIN" in name:
        _require_allowed("a source", name.encode(), allowed)
        return as_packets(name.encode()), ".gpg"
    place = posixpath.normpath(name)
    path = place.removeprefix(f"{MARKED_ROOT}/")
    if path == place or path not in files:
        raise Mismatch(f"a source names the keyring {name}, which is no file of the machine")
    _require_allowed(path, files[path], allowed)
    return files[path], ".asc" if path.endswith(".asc") else ".gpg"


def _require_allowed(path: str, keyring: bytes, allowed: Collection[str]) -> None:
    try:
        unknown = fingerprints(keyring) - {*allowed}
    except ValueError as error:
        raise Mismatch(f"{path} cannot be read: {error}") from error
    if unknown:
        raise Mismatch(
            f"{path} has a key that the vendor never vouched for: {some(sorted(unknown))}"
        )
