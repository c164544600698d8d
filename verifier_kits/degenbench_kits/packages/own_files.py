"""Holding any machine's dpkg status against signed repositories."""

import os
from collections.abc import Sequence
from pathlib import Path

from degenbench import UsageError, Verdict
from degenbench.formats import DebianPackage
from degenbench.kit import Findings, StrPath
from degenbench_kits.packages.keyrings import as_packets, fingerprints
from degenbench_kits.packages.releases import indexes, offers, read_apt_file, signed_text
from degenbench_kits.packages.root import GPGV
from degenbench_kits.packages.status import is_as_signed, is_clean, read_status

_SIGNED = "indexes that match a release signed by one of the keys"


def check_status(
    status: StrPath,
    repositories: StrPath | Sequence[StrPath],
    keyrings: StrPath | Sequence[StrPath],
) -> Verdict:
    """Check that dpkg's status is consistent, and that signed indexes vouch for each package.

    A repository is an `InRelease` file, a mirror's folder, or apt's folder of lists.
    """
    GPGV.require()
    data = read_apt_file(Path(status))
    try:
        records = read_status(data)
    except ValueError as error:
        raise UsageError(f"{os.fspath(status)} is not a status file of dpkg: {error}") from error
    if not records:
        raise UsageError(f"{os.fspath(status)} records no installed package")
    releases = [file for path in _paths(repositories, "repository") for file in _releases(path)]
    keys = b"".join(_keys(file) for path in _paths(keyrings, "keyring") for file in _keyrings(path))
    if not keys:
        raise UsageError("the keyrings hold no key")
    names = {record.package.name.encode() for record in records}
    signed: list[DebianPackage] = []

    def read_indexes() -> str:
        count = 0
        for release in releases:
            for file, index in indexes(release, signed_text(release, keys)):
                signed.extend(offers(file, index, names))
                count += 1
        if not count:
            raise UsageError("no Packages file lies with the releases; run: apt-get update")
        return f"{count:,} indexes of {len(releases):,} releases"

    findings = Findings()
    findings.check("transaction", "a finished transaction", is_clean, records)
    if findings.check("signatures", _SIGNED, read_indexes):
        findings.check("records", "the records of a signed index", is_as_signed, records, signed)
        vouched = {record.package for record in records} & {*signed}
        findings.measure("packages_signed", len(vouched), len(records))
        findings.progress = len(vouched) / len(records)
    else:
        findings.skip("records", "the indexes cannot be trusted")
    return findings.verdict()


def _paths(given: StrPath | Sequence[StrPath], what: str) -> list[Path]:
    paths = [given] if isinstance(given, str | os.PathLike) else given
    if not paths:
        raise UsageError(f"name at least one {what}")
    return [Path(path) for path in paths]


def _releases(path: Path) -> list[Path]:
    return _matching(path, ("*InRelease", "dists/*/InRelease"), "no InRelease file")


def _keyrings(path: Path) -> list[Path]:
    return _matching(path, ("*.gpg", "*.pgp", "*.asc"), "no .gpg, .pgp or .asc file")


def _matching(path: Path, patterns: Sequence[str], lack: str) -> list[Path]:
    if not path.is_dir():
        return [path]
    if not (found := sorted(file for pattern in patterns for file in path.glob(pattern))):
        raise UsageError(f"{path} has {lack}")
    return found


def _keys(file: Path) -> bytes:
    data = read_apt_file(file)
    try:
        fingerprints(data)
    except ValueError as error:
        raise UsageError(f"cannot use {file}: {error}") from error
    return as_packets(data)
