"""Holding any machine's dpkg status against signed repositories."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from degenbench import UsageError, Verdict
from degenbench.formats import DebianPackage
from degenbench.kit import Findings, Mismatch, StrPath
from degenbench_kits.packages.check.status import Record, is_as_signed, is_clean, read_status
from degenbench_kits.packages.shared.keyrings import as_packets, fingerprints
from degenbench_kits.packages.tools.releases import (
    Release,
    indexes,
    offers,
    read_apt_file,
    require_current,
    signed_text,
)
from degenbench_kits.packages.tools.signers import signers_of
from degenbench_kits.packages.world.root import GPGV

Paths = StrPath | Sequence[StrPath]

_SIGNED = "indexes that match a current release, signed by one of its repository's keys"
_FINISHED = "a finished transaction"


def check_status(
    status: StrPath,
    repositories: Paths,
    keyrings: Paths | Mapping[StrPath, Paths],
    *,
    at: datetime | None = None,
) -> Verdict:
    """Check that dpkg's status is consistent, and that signed indexes vouch for each package.

    A repository is an `InRelease` or `Release` file, a mirror's folder, or apt's folder of lists.
    `keyrings` may give each its own. No release may have expired `at` that time, by default now.
    """
    GPGV.require()
    releases = [
        release
        for path in _paths(repositories, "repository")
        for release in _releases(path, _keys_for(path, keyrings))
    ]
    try:
        records, unread = _records(status), None
    except Mismatch as mismatch:
        records, unread = [], mismatch
    names = {record.package.name.encode() for record in records}
    signed: list[DebianPackage] = []

    def read_indexes() -> str:
        count = 0
        for release in releases:
            text = signed_text(release)
            require_current(release.file, text, (at or datetime.now(UTC)).astimezone(UTC))
            for file, index in indexes(release.file, text):
                signed.extend(offers(file, index, names))
                count += 1
        if not count:
            raise UsageError("no Packages file lies with the releases; run: apt-get update")
        return f"{count:,} indexes of {len(releases):,} releases"

    findings = Findings(checks=("transaction", "signatures", "records"))
    if unread:
        findings.fail("transaction", _FINISHED, unread)
    else:
        findings.check("transaction", _FINISHED, is_clean, records)
    if findings.check("signatures", _SIGNED, read_indexes) and records:
        findings.check("records", "the records of a signed index", is_as_signed, records, signed)
        vouched = {record.package for record in records} & {*signed}
        findings.measure("packages_signed", len(vouched), len(records))
        findings.progress = len(vouched) / len(records)
    else:
        findings.skip_rest("the indexes cannot be trusted" if records else "there are none")
    return findings.verdict()


def _records(status: StrPath) -> list[Record]:
    try:
        records = read_status(read_apt_file(Path(status)))
    except UsageError as error:
        raise Mismatch(str(error)) from error
    except ValueError as error:
        raise Mismatch(f"{os.fspath(status)} is not a status file of dpkg: {error}") from error
    if not records:
        raise Mismatch(f"{os.fspath(status)} records no installed package")
    return records


def _paths(given: Paths, what: str) -> list[Path]:
    paths = [given] if isinstance(given, str | os.PathLike) else given
    if not paths:
        raise UsageError(f"name at least one {what}")
    return [Path(path) for path in paths]


def _releases(path: Path, keys: bytes) -> Iterator[Release]:
    """A machine's lists are read as its apt reads them: only those of a source, with its keys."""
    found = _matching(path, ("*Release", "dists/*/*Release", "dists/*/*/*Release"), "no InRelease")
    signers = signers_of(path if path.is_dir() else path.parent)
    for file in found:
        inline = f"{file.name.removesuffix('InRelease').removesuffix('Release')}InRelease"
        if file != path and file.name != inline:
            # Without a signature beside it, it vouches for nothing.
            is_signed = file.with_name(f"{file.name}.gpg").is_file()
            if file.with_name(inline) in found or not is_signed:
                continue
        if signers is None or inline in signers:
            yield Release(file, keys, signers[inline] if signers else None)


def _keys_for(repository: Path, keyrings: Paths | Mapping[StrPath, Paths]) -> bytes:
    if isinstance(keyrings, Mapping):
        keyrings = next((own for name, own in keyrings.items() if Path(name) == repository), ())
    paths = _paths(keyrings, f"keyring for {repository}")
    patterns, lack = ("*.gpg", "*.pgp", "*.asc"), "no .gpg, .pgp or .asc"
    files = (file for path in paths for file in _matching(path, patterns, lack))
    if not (keys := b"".join(_keys(file) for file in files if file.name != "Release.gpg")):
        raise UsageError("the keyrings hold no key")
    return keys


def _matching(path: Path, patterns: Sequence[str], lack: str) -> list[Path]:
    if not path.is_dir():
        return [path]
    if not (found := sorted(file for pattern in patterns for file in path.glob(pattern))):
        raise UsageError(f"{path} has {lack} file")
    return found


def _keys(file: Path) -> bytes:
    data = read_apt_file(file)
    try:
        fingerprints(data)
    except ValueError as error:
        raise UsageError(f"cannot use {file}: {error}") from error
    return as_packets(data)
