"""TAR and mbox files, read from the page cache."""

import hashlib
import mailbox
import tarfile
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import libarchive

from benchmarks.inputs import payloads, write_mbox, write_tar
from benchmarks.measure import Row, race
from degenbench.formats import hash_tar, scan_mbox

Listing = list[tuple[str, int, str | None]]


def rows(scratch: Path) -> Iterator[Row]:
    """Many small members, a few large ones, and many messages."""
    small = write_tar(scratch / "small.tar", payloads(20_000, 100, 2500))
    yield from race(
        "TAR of 20,000 small files",
        small.stat().st_size,
        partial(_ours, small),
        {
            "`tarfile`": (partial(_tarfile, small), 10),
            "libarchive-c": (partial(_libarchive, small), 8),
        },
    )
    members = list(payloads(4, 64 << 20, 64 << 20))
    large = write_tar(scratch / "large.tar", members)
    yield from race(
        "TAR of 4 × 64 MB",
        large.stat().st_size,
        lambda: [member.sha256 for member in hash_tar(large, threads=1)],
        {"bare `hashlib`": (lambda: [hashlib.sha256(data).hexdigest() for data in members], 0.95)},
    )
    mbox = write_mbox(scratch / "mail.mbox", 20_000)
    yield from race(
        "mbox of 20,000 messages",
        mbox.stat().st_size,
        lambda: [message.sha256 for message in scan_mbox(mbox, threads=1)],
        {"`mailbox`": (partial(_mailbox, mbox), 10)},
    )


def _ours(path: Path) -> Listing:
    return [(member.path, member.size, member.sha256) for member in hash_tar(path, threads=1)]


def _tarfile(path: Path) -> Listing:
    with tarfile.open(path, "r:") as tar:
        opened = ((member, tar.extractfile(member)) for member in tar)
        return [(m.name, m.size, hashlib.sha256(f.read()).hexdigest()) for m, f in opened if f]


def _libarchive(path: Path) -> Listing:
    listing: Listing = []
    with libarchive.file_reader(str(path), format_name="tar", block_size=1 << 16) as archive:
        for entry in archive:
            digest = hashlib.sha256()
            for block in entry.get_blocks():
                digest.update(block)
            listing.append((entry.pathname, entry.size, digest.hexdigest()))
    return listing


def _mailbox(path: Path) -> list[str]:
    with closing(mailbox.mbox(path, create=False)) as box:
        return [hashlib.sha256(box.get_bytes(key)).hexdigest() for key in box.iterkeys()]
