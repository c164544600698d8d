"""Reading a repository's signed release, and the indexes that it vouches for."""

import codecs
import hashlib
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from degenbench import Unavailable, UsageError
from degenbench.formats import DebianPackage, read_stanzas
from degenbench.kit import Mismatch, read_file, scratch_folder

_MOST_BYTES = 512 << 20
_APT_HELPER = Path("/usr/lib/apt/apt-helper")
_ENDINGS = ("", ".lz4", ".zst", ".gz", ".xz", ".bz2")
_INDEX = re.compile(r"(?m)^([0-9a-f]{64}) +\d+ +((?:\S+/)?Packages)(\.\w+)?$")
_PACKAGE = re.compile(rb"(?m)^Package: *(\S+)")


def read_apt_file(path: Path) -> bytes:
    """One of apt's or dpkg's files, less any BOM that an editor added."""
    return read_file(path, most_bytes=_MOST_BYTES).removeprefix(codecs.BOM_UTF8)


def signed_text(release: Path, keys: bytes) -> str:
    """Only what the signature covers. Like apt, it needs one good signature and no bad one."""
    data = read_apt_file(release)
    if not data.startswith(b"-----BEGIN PGP SIGNED MESSAGE-----"):
        raise UsageError(f"{release} is not an InRelease file, which has its signature within")
    with scratch_folder() as folder:
        (folder / "keys.gpg").write_bytes(keys)
        keyring = ["--homedir", ".", "--keyring", "./keys.gpg"]
        outputs = ["--status-fd", "1", "--output", "text"]
        ended = subprocess.run(
            ["gpgv", *keyring, *outputs, "--weak-digest", "SHA1", "-"],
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


def indexes(release: Path, text: str) -> Iterator[tuple[Path, bytes]]:
    """Each index at hand: below the release as on a mirror, or beside it as apt keeps it."""
    listed = "\n".join(fields.get("sha256", "") for fields in read_stanzas(text.encode()))
    digests = {(name, ending): digest for digest, name, ending in _INDEX.findall(listed)}
    prefix = release.name.removesuffix("InRelease")
    for name in dict.fromkeys(name for name, _ in digests):
        stem = prefix + name.replace("/", "_") if prefix else name
        ending = next((e for e in _ENDINGS if (release.parent / (stem + e)).is_file()), None)
        if ending is not None:
            file = release.parent / (stem + ending)
            index = _unpacked(file) if ending else read_apt_file(file)
            # apt recompresses what it keeps, while some releases list only compressed files.
            is_plain = (name, "") in digests
            found = hashlib.sha256(index if is_plain else read_apt_file(file)).hexdigest()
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
