"""Holding any machine's dpkg status against signed repositories."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from degenbench import Unavailable, UsageError, Verdict
from degenbench.formats import DebianPackage, read_stanzas
from degenbench.kit import Findings, Mismatch, scratch_folder
from degenbench_kits.packages.keyrings import as_packets, fingerprints
from degenbench_kits.packages.root import GPGV
from degenbench_kits.packages.status import is_as_signed, is_clean, read_status

StrPath = str | os.PathLike[str]

_MOST_BYTES = 512 << 20
_APT_HELPER = Path("/usr/lib/apt/apt-helper")
_ENDINGS = ("", ".lz4", ".zst", ".gz", ".xz", ".bz2")
_INDEX = re.compile(r"(?m)^([0-9a-f]{64}) +\d+ +((?:\S+/)?Packages)(\.\w+)?$")
_PACKAGE = re.compile(rb"(?m)^Package: *(\S+)")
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
    data = _read(Path(status))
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
            for file, index in _indexes(release, _signed_text(release, keys)):
                signed.extend(_offers(file, index, names))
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


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > _MOST_BYTES:
        raise UsageError(f"{path} is larger than {_MOST_BYTES:,} bytes")
    return data.removeprefix(b"\xef\xbb\xbf")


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
    data = _read(file)
    try:
        fingerprints(data)
    except ValueError as error:
        raise UsageError(f"cannot use {file}: {error}") from error
    return as_packets(data)


def _signed_text(release: Path, keys: bytes) -> str:
    """Only what the signature covers. Like apt, it needs one good signature and no bad one."""
    data = _read(release)
    if not data.startswith(b"-----BEGIN PGP SIGNED MESSAGE-----"):
        raise UsageError(f"{release} is not an InRelease file, which has its signature within")
    with scratch_folder() as folder:
        (folder / "keys.gpg").write_bytes(keys)
        options = [
            "--homedir",
            ".",
            "--keyring",
            "./keys.gpg",
            "--status-fd",
            "1",
            "--output",
            "text",
        ]
        ended = subprocess.run(
            ["gpgv", *options, "--weak-digest", "SHA1", "-"],
            input=data,
            cwd=folder,
            capture_output=True,
            check=False,
        )
        told = dict(
            re.findall(r"(?m)^\[GNUPG:\] (\w+) ?(\S*)", ended.stdout.decode(errors="replace"))
        )
        if "GOODSIG" in told and "BADSIG" not in told:
            return (folder / "text").read_text(encoding="utf-8", errors="replace")
    causes = {
        "BADSIG": "was altered after the key {} signed it",
        "EXPKEYSIG": "is signed by the key {}, which has expired",
        "REVKEYSIG": "is signed by the key {}, which was revoked",
        "NO_PUBKEY": "is signed by the key {}, which is in none of the keyrings",
    }
    found = (cause.format(told[word]) for word, cause in causes.items() if word in told)
    raise Mismatch(f"{release} {next(found, 'has no signature that gpgv accepts')}")


def _indexes(release: Path, text: str) -> Iterator[tuple[Path, bytes]]:
    """Each index at hand: below the release as on a mirror, or beside it as apt keeps it."""
    listed = "\n".join(fields.get("sha256", "") for fields in read_stanzas(text.encode()))
    digests = {(name, ending): digest for digest, name, ending in _INDEX.findall(listed)}
    prefix = release.name.removesuffix("InRelease")
    for name in dict.fromkeys(name for name, _ in digests):
        stem = prefix + name.replace("/", "_") if prefix else name
        ending = next((e for e in _ENDINGS if (release.parent / (stem + e)).is_file()), None)
        if ending is not None:
            file = release.parent / (stem + ending)
            index = _unpacked(file) if ending else _read(file)
            # apt recompresses what it keeps, while some releases list only compressed files.
            is_plain = (name, "") in digests
            found = hashlib.sha256(index if is_plain else _read(file)).hexdigest()
            if found != digests.get((name, "" if is_plain else ending)):
                raise Mismatch(f"{file} is not the index that {release.name} lists")
            yield file, index


def _unpacked(file: Path) -> bytes:
    if not _APT_HELPER.exists():
        raise Unavailable(f"unpacking {file} needs apt; to get it: sudo apt-get install apt")
    command = [str(_APT_HELPER), "cat-file", str(file.absolute())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as helper:
        data = helper.stdout.read(_MOST_BYTES + 1) if helper.stdout else b""
    if len(data) > _MOST_BYTES:
        raise UsageError(f"{file} unpacks to more than {_MOST_BYTES:,} bytes")
    if helper.returncode:
        raise Mismatch(f"{file} is damaged, and cannot be unpacked")
    return data


def _offers(file: Path, index: bytes, names: set[bytes]) -> list[DebianPackage]:
    """Only the stanzas that matter are parsed, since Debian's index has some 60,000."""
    wanted = (p for p in index.split(b"\n\n") if not names.isdisjoint(_PACKAGE.findall(p)))
    try:
        return [DebianPackage.from_stanza(each) for part in wanted for each in read_stanzas(part)]
    except ValueError as error:
        raise UsageError(f"{file} is not an index of packages: {error}") from error
