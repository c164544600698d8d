"""Reading a repository's signed release, and the indexes that it vouches for."""

import codecs
import hashlib
import os
import re
import subprocess
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path

from degenbench import Unavailable, UsageError
from degenbench.formats import DebianPackage, read_stanzas
from degenbench.kit import Mismatch, read_file, scratch_folder

_MOST_BYTES = 512 << 20
_APT_HELPER = Path("/usr/lib/apt/apt-helper")
_ENDINGS = ("", ".lz4", ".zst", ".gz", ".xz", ".bz2")
_INDEX = re.compile(r"(?m)^([0-9a-fA-F]{64,128}) +\d+ +((?:\S+/)?Packages)(\.\w+)?$")
_PACKAGE = re.compile(rb"(?m)^Package: *(\S+)")
# The key that signed, and its primary key.
_SIGNER = re.compile(r"(?m)^\[GNUPG:\] VALIDSIG (\w+) .* (\w+)$")


@dataclass(frozen=True)
class Release:
    """A repository's release, and the keys that may have signed it."""

    file: Path
    keys: bytes
    signers: Collection[str] | None
    """The fingerprints to which its source narrows those, if it has one."""


def read_apt_file(path: Path) -> bytes:
    """One of apt's or dpkg's files, less any BOM that an editor added."""
    return read_file(path, most_bytes=_MOST_BYTES).removeprefix(codecs.BOM_UTF8)


def signed_text(release: Release) -> str:
    """Only what the signature covers. Like apt, it needs one good signature and no bad one."""
    file, data = release.file, read_apt_file(release.file)
    is_inline = data.startswith(b"-----BEGIN PGP SIGNED MESSAGE-----")
    detached = file.with_name(f"{file.name}.gpg")
    if not (is_inline or detached.is_file()):
        raise UsageError(f"{file} is not an InRelease file, and has no {detached.name} beside it")
    with scratch_folder() as folder:
        (folder / "keys.gpg").write_bytes(release.keys)
        options = ["--homedir", ".", "--keyring", "./keys.gpg", "--weak-digest", "SHA1"]
        # The text goes to a pipe, since a full disk would pass for a bad signature.
        what = ["--output", "-", "-"] if is_inline else [str(detached.absolute()), "-"]
        ended = subprocess.run(
            ["gpgv", *options, "--status-fd", "2", "--log-file", os.devnull, *what],
            input=data,
            cwd=folder,
            capture_output=True,
            check=False,
        )
    report = ended.stderr.decode(errors="replace")
    told = dict(re.findall(r"(?m)^\[GNUPG:\] (\w+) ?(\S*)", report))
    if "GOODSIG" in told and "BADSIG" not in told:
        good = (each for each in report.split("[GNUPG:] NEWSIG") if "[GNUPG:] GOODSIG" in each)
        signers = {key for each in good for pair in _SIGNER.findall(each) for key in pair}
        if release.signers is not None and signers.isdisjoint(release.signers):
            raise Mismatch(
                f"{file} is signed by the key {told['GOODSIG']}, which its source does not allow"
            )
        return (ended.stdout if is_inline else data).decode(errors="replace")
    causes = {
        "BADSIG": "was altered after the key {} signed it",
        "EXPKEYSIG": "is signed by the key {}, which has expired",
        "REVKEYSIG": "is signed by the key {}, which was revoked",
        "NO_PUBKEY": "is signed by the key {}, which is in none of the keyrings",
    }
    found = (cause.format(told[word]) for word, cause in causes.items() if word in told)
    raise Mismatch(f"{file} {next(found, 'has no signature that gpgv accepts')}")


def require_current(release: Path, text: str, now: datetime) -> None:
    """An old release, served again, would vouch for packages that were withdrawn since."""
    if limit := _fields(release, text).get("valid-until"):
        try:
            until = parsedate_to_datetime(limit)
        except ValueError as error:
            raise Mismatch(f"{release} has a Valid-Until that is no date: {limit}") from error
        if until.replace(tzinfo=until.tzinfo or UTC) < now:
            raise Mismatch(f"{release} expired on {limit}")


def _fields(release: Path, text: str) -> dict[str, str]:
    try:
        return next(read_stanzas(text.encode()), {})
    except ValueError as error:
        raise UsageError(f"{release} is not a release: {error}") from error


def indexes(release: Path, text: str) -> Iterator[tuple[Path, bytes]]:
    """Each index at hand: below the release as on a mirror, or beside it as apt keeps it."""
    fields = _fields(release, text)
    method = "sha256" if "sha256" in fields else "sha512"
    listed = _INDEX.findall(fields.get(method, ""))
    digests = {(name, ending): digest.lower() for digest, name, ending in listed}
    prefix = release.name.removesuffix("InRelease").removesuffix("Release")
    for name in dict.fromkeys(name for name, _ in digests):
        stem = prefix + name.replace("/", "_") if prefix else name
        ending = next((e for e in _ENDINGS if (release.parent / (stem + e)).is_file()), None)
        if ending is not None:
            file = release.parent / (stem + ending)
            index = _unpacked(file) if ending else read_apt_file(file)
            # apt recompresses what it keeps, while some releases list only compressed files.
            is_plain = (name, "") in digests
            found = hashlib.new(method, index if is_plain else read_apt_file(file)).hexdigest()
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


def offers(file: Path, index: bytes, names: set[bytes]) -> list[DebianPackage]:
    """Only the stanzas that matter are parsed, since Debian's index has some 60,000."""
    wanted = (p for p in index.split(b"\n\n") if not names.isdisjoint(_PACKAGE.findall(p)))
    try:
        return [DebianPackage.from_stanza(each) for part in wanted for each in read_stanzas(part)]
    except ValueError as error:
        raise UsageError(f"{file} is not an index of packages: {error}") from error
