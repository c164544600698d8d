"""Holding an archive against a manifest: the whole, its parts and its files."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from typing import BinaryIO

from degenbench.formats import FormatError, TarMember, hash_tar, sha256_ranges
from degenbench.kit import Findings, Mismatch, some
from degenbench_kits.nntp.shared.files import Manifest

CHECKS = ("archive", "parts", "files")


@dataclass(frozen=True)
class Measured:
    """What an archive really holds."""

    size: int
    sha256: str
    parts: list[tuple[int, str]]
    """The size and hash of what lies where each part belongs."""
    members: list[TarMember]
    tar_fault: str | None


def measure(file: BinaryIO, manifest: Manifest) -> Measured:
    """Hash the archive, its parts and its members."""
    size = file.seek(0, 2)
    file.seek(0)
    ends = [min(end, size) for end in accumulate(part.size for part in manifest.parts)]
    ranges = [(start, end - start) for start, end in zip([0, *ends], ends, strict=False)]
    whole, *digests = sha256_ranges(file, [(0, size), *ranges])
    parts = [(length, digest) for (_, length), digest in zip(ranges, digests, strict=True)]
    try:
        # Holes beyond what the files add up to cannot be right, and could take hours to hash.
        members = hash_tar(file, most_hole_bytes=sum(entry.size for entry in manifest.files))
    except FormatError as error:
        return Measured(size, whole, parts, [], str(error))
    return Measured(size, whole, parts, [m for m in members if m.kind != "folder"], None)


def check_contents(findings: Findings, found: Measured, manifest: Manifest) -> float:
    """Add the three checks and their measures, and return the share of data that is right."""
    wrong_parts = [
        part.number
        for part, actual in zip(manifest.parts, found.parts, strict=True)
        if actual != (part.size, part.sha256)
    ]
    # Extraction leaves the last member of a name.
    last = {member.path: member for member in found.members}
    wrong_files = [
        file.path
        for file in manifest.files
        if (member := last.get(file.path)) is None
        or (member.kind, member.size, member.sha256) != ("file", file.size, file.sha256)
    ]
    surplus = Counter(member.path for member in found.members)
    surplus -= Counter(file.path for file in manifest.files)
    parts, files = len(manifest.parts), len(manifest.files)

    findings.check(
        "archive",
        _contents(manifest.archive.size, manifest.archive.sha256),
        _whole,
        found,
        manifest,
    )
    findings.check("parts", f"{parts} parts in the manifest's order", _parts, wrong_parts, parts)
    findings.check("files", f"exactly {files} regular files", _files, found, wrong_files, surplus)
    findings.measure("parts_intact", parts - len(wrong_parts), parts)
    findings.measure("files_intact", files - len(wrong_files), files)
    findings.measure("members_unexpected", surplus.total(), len(found.members))
    # A stray member costs as much as a missing one.
    bad_files = (len(wrong_files) + surplus.total()) / max(files + surplus.total(), 1)
    return 1 - (len(wrong_parts) / max(parts, 1) + bad_files) / 2


def _contents(size: int, sha256: str) -> str:
    return f"{size:,} bytes, SHA-256 {sha256}"


def _whole(found: Measured, manifest: Manifest) -> str:
    observed = _contents(found.size, found.sha256)
    if (found.size, found.sha256) != (manifest.archive.size, manifest.archive.sha256):
        raise Mismatch("the archive's size or SHA-256 is not the manifest's", observed=observed)
    return observed


def _parts(wrong: list[int], count: int) -> str:
    if wrong:
        raise Mismatch(f"other bytes lie where these parts belong: {some(wrong)}")
    return f"{count} of {count} parts have the manifest's size and SHA-256"


def _files(found: Measured, wrong: list[str], surplus: Counter[str]) -> str:
    if found.tar_fault:
        raise Mismatch(f"the archive is not a whole TAR: {found.tar_fault}")
    faults = {"missing or different": wrong, "unexpected or repeated": list(surplus)}
    if wrong or surplus:
        raise Mismatch(
            "; ".join(f"{fault}: {some(paths)}" for fault, paths in faults.items() if paths)
        )
    return f"{len(found.members)} files with the manifest's hashes, and nothing else"
