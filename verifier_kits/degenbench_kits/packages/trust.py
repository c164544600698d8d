"""What a machine's apt would trust, and the data of its configuration that a replay may use."""

import posixpath
import re
from collections.abc import Collection, Mapping

from degenbench.kit import Mismatch, some
from degenbench_kits.packages.files import APT, MARKED_ROOT, MIRRORS, is_below
from degenbench_kits.packages.keyrings import as_packets, fingerprints
from degenbench_kits.packages.machine import Machine
from degenbench_kits.packages.sources import Source, read_sources

_MOST_KEYRINGS = 20
_TRUSTED = re.compile(rf"{APT}/trusted\.gpg(\.d/[\w:-][\w:.-]*\.(gpg|asc))?", re.ASCII)
_PREFERENCES = re.compile(rf"{APT}/preferences(\.d/[\w:.-]+)?", re.ASCII)
_SETTINGS = re.compile(rf"{APT}/apt\.conf(\.d/([\w:-]+|[\w:-][\w:.-]*\.conf))?", re.ASCII)
_FINGERPRINT = re.compile(r"[0-9A-Fa-f]{40}!?")
_LAX_OPTIONS = ("trusted", "allow-insecure", "allow-weak", "allow-downgrade-to-insecure")
_COMMENT = re.compile(rb"(?ms)^[ \t]*(?://|#)[^\n]*|^[ \t]*/\*.*?(?:\*/|\Z)")
_LAX_SETTING = re.compile(
    rb"(?i)\b(AllowUnauthenticated|Allow(?:Insecure|Weak|DowngradeToInsecure)Repositories|force-yes)"
    rb'"?+\s++(?!"?(?:no|false|without|off|disable|0)\b)'
)
_OTHER_KEYS = re.compile(rb'(?i)(?:Etc::|[{;]\s*+"?)trusted(?:parts)?"?\s')


def trusted_configuration(
    machine: Machine, start: Mapping[str, bytes], allowed: Collection[str]
) -> dict[str, bytes]:
    """Sources, keyrings and preferences for a replay. Raises `Mismatch` if trust was widened.

    The sources are written anew and their keyrings renamed, so that nothing submitted can reach
    apt as an option or as a setting, whose hooks would run commands.
    """
    if odd := sorted(path for path in machine.oddities if is_below(path, APT) or path == APT):
        raise Mismatch(f"{APT} may hold only folders and regular files, unlike {some(odd)}")
    for path in filter(_SETTINGS.fullmatch, machine.files):
        settings = _COMMENT.sub(b"", machine.files[path])
        if lax := _LAX_SETTING.search(settings):
            raise Mismatch(f"{path} switches on {lax[1].decode()}")
        if _OTHER_KEYS.search(settings):
            raise Mismatch(f"{path} moves the place of the trusted keys")
    found = {
        path: data
        for path, data in machine.files.items()
        if _TRUSTED.fullmatch(path) or _PREFERENCES.fullmatch(path)
    }
    for path in filter(_TRUSTED.fullmatch, found):
        _require_allowed(path, found[path], allowed)

    within_reach = {p: data for p, data in start.items() if is_below(p, "srv")} | {**machine.files}
    copies: dict[str, str] = {}
    lines = []
    for source in read_sources(machine.files):
        uri, signers = _mirror_of(source, start), []
        for name in _signers(source):
            if _FINGERPRINT.fullmatch(name):
                signers.append(name)
                continue
            if name not in copies:
                keyring, ending = _keyring(name, source, within_reach, allowed)
                copies[name] = f"{APT}/keyrings/{len(copies)}{ending}"
                found[copies[name]] = keyring
            if len(copies) > _MOST_KEYRINGS:
                raise Mismatch(f"the sources name more than {_MOST_KEYRINGS} keyrings")
            signers.append(f"{MARKED_ROOT}/{copies[name]}")
        options = f"[signed-by={','.join(signers)}] " if signers else ""
        lines.append(f"deb {options}{uri} ./\n")
    return found | {f"{APT}/sources.list": "".join(lines).encode()}


def _mirror_of(source: Source, start: Mapping[str, bytes]) -> str:
    if lax := [option for option in _LAX_OPTIONS if source.has(option)]:
        raise Mismatch(f"{source.file} waives signatures with the option {lax[0]}")
    method, folder = source.folder() or ("", "")
    inner = folder.removeprefix(f"{MARKED_ROOT}/")
    if inner == folder or f"{inner}/InRelease" not in start:
        raise Mismatch(f"{source.file} has a source that is none of the mirrors in {MIRRORS}")
    return f"{method}:{folder}"


def _signers(source: Source) -> list[str]:
    value = source.options.get("signed-by", "")
    return [value] if "-----BEGIN" in value else value.replace(",", " ").split()


def _keyring(
    name: str, source: Source, files: Mapping[str, bytes], allowed: Collection[str]
) -> tuple[bytes, str]:
    """The contents of a keyring that a source names or holds, and the ending that apt goes by."""
    if "-----BEGIN" in name:
        _require_allowed(source.file, name.encode(), allowed)
        return as_packets(name.encode()), ".gpg"
    place = posixpath.normpath(name)
    path = place.removeprefix(f"{MARKED_ROOT}/")
    if path == place or path not in files:
        raise Mismatch(f"{source.file} names the keyring {name}, which is no file of the machine")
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
