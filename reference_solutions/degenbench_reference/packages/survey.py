"""Looking at the machine from outside: its files, its vendor's keys and its mirrors."""

import base64
import hashlib
import io
import re
import tarfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime

from degenbench.formats import DebianPackage, read_stanzas
from degenbench.kit import Job

Files = Mapping[str, bytes]

WRITE = 'while [ $# -gt 0 ]; do mkdir -p "${1%/*}"; printf %s "$2" >"$1"; shift 2; done'
"""A script whose arguments are paths, each followed by its text."""
_IN_SCRATCH = """
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"
printf %s "$1" | base64 -d | tar -xzmof -
shift
"""
_VERIFY = """
key=$(mktemp) && printf %s "$1" | base64 -d >"$key" && shift
for file; do
  echo "[FILE] $file"
  gpgv --keyring "$key" --status-fd 1 "$file" || echo "[GNUPG:] FAILED"
done
rm "$key"
"""


@dataclass(frozen=True)
class Mirror:
    """A mirror whose signature, index and packages all hold."""

    folder: str
    key: str
    """The file of the key that signed it."""
    date: datetime
    packages: list[DebianPackage]


def shell(job: Job, script: str, *arguments: str) -> bytes:
    """Run a script in the machine's root, and return what it prints."""
    return job.shell(f'cd "$DPKG_ROOT"\n{script}', *arguments)


def in_scratch(job: Job, files: Files, script: str, *arguments: str) -> str:
    """Run a script in a temporary folder with these files, and return what it prints."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for path, data in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    encoded = base64.b64encode(packed.getvalue()).decode()
    return job.shell(_IN_SCRATCH + script, encoded, *arguments).decode()


def read_files(job: Job, *folders: str) -> Files:
    """Every regular file below some folders of the machine."""
    with tarfile.open(fileobj=io.BytesIO(shell(job, 'tar -cf - "$@"', *folders))) as tar:
        opened = ((member.name, tar.extractfile(member)) for member in tar if member.isreg())
        return {name: file.read() for name, file in opened if file}


def sound_mirrors(job: Job, files: Files, vendor_key: str) -> Iterator[Mirror]:
    """The mirrors that are whole, and signed by the vendor's key or by one that it vouches for."""
    signed = sorted(path for path in files if path.endswith((".notice", "/InRelease")))
    # A file's name proves nothing, so go by the fingerprint of the key in it.
    keys = {path: _packets(files[path]) for path in files if path.endswith((".asc", ".gpg"))}
    key_files = {_fingerprint(packets): path for path, packets in keys.items()}
    signers = _verified(job, b"".join(keys[path] for path in key_files.values()), signed)
    trusted = {vendor_key}
    for path, fingerprint in signers.items():
        if fingerprint == vendor_key and path.endswith(".notice"):
            trusted.update(re.findall(r"\b[0-9A-F]{40}\b", _signed_text(files[path]).decode()))
    for path, fingerprint in signers.items():
        if fingerprint in trusted and path.endswith("/InRelease"):
            folder = path.removesuffix("/InRelease")
            (release,) = read_stanzas(_signed_text(files[path]))
            index = list(read_stanzas(files[f"{folder}/Packages"]))
            due = {
                name: digest for digest, _, name in map(str.split, release["sha256"].split("\n"))
            }
            due |= {stanza["filename"]: stanza["sha256"] for stanza in index}
            if all(_digest(files.get(f"{folder}/{name}", b"")) == due[name] for name in due):
                date = parsedate_to_datetime(release["date"])
                packages = [*map(DebianPackage.from_stanza, index)]
                yield Mirror(folder, key_files[fingerprint], date, packages)


def _verified(job: Job, keyring: bytes, paths: list[str]) -> dict[str, str]:
    """The signer's fingerprint for each file that one of these keys has signed."""
    encoded = base64.b64encode(keyring).decode()
    reports = shell(job, _VERIFY, encoded, *paths).decode(errors="replace").split("[FILE] ")[1:]
    return {
        report.partition("\n")[0]: valid[1]
        for report in reports
        if (valid := re.search(r"(?m)^\[GNUPG:\] VALIDSIG (\w+)", report))
        and "[GNUPG:] FAILED" not in report
    }


def _packets(key: bytes) -> bytes:
    if key.startswith(b"-----BEGIN"):
        return base64.b64decode(key.partition(b"\n\n")[2].partition(b"\n=")[0])
    return key


def _fingerprint(packets: bytes) -> str:
    """Of a version 4 key whose first packet has a header in the legacy format (RFC 9580)."""
    start = 1 + (1 << (packets[0] & 3))
    body = packets[start : start + int.from_bytes(packets[1:start])]
    framed = b"\x99" + len(body).to_bytes(2) + body
    return hashlib.sha1(framed, usedforsecurity=False).hexdigest().upper()


def _signed_text(message: bytes) -> bytes:
    return message.partition(b"\n\n")[2].partition(b"-----BEGIN PGP SIGNATURE")[0]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
