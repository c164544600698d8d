"""Which keys a machine's own sources allow for each release among its lists."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from degenbench import Ended, UsageError
from degenbench.kit import Mismatch, scratch_folder
from degenbench_kits.packages.check.sources import FINGERPRINT, TRUSTED_PART, read_sources
from degenbench_kits.packages.shared.files import APT, LISTS
from degenbench_kits.packages.shared.keyrings import fingerprints
from degenbench_kits.packages.tools.releases import read_apt_file
from degenbench_kits.packages.world.root import APT_GET


def signers_of(lists: Path) -> dict[str, set[str]] | None:
    """Fingerprints by the name of each `InRelease`, if `lists` is of a machine with sources."""
    folder = Path(os.path.abspath(lists))
    root = Path(str(folder).removesuffix(LISTS))
    if root == folder or not (root / APT).is_dir():
        return None
    APT_GET.require()
    main, parts = (str(root / APT / name) for name in ("sources.list", "sources.list.d"))
    with scratch_folder() as scratch:
        try:
            sources = read_sources(_run, scratch / "apt", main, parts)
        except Mismatch as mismatch:
            raise UsageError(f"{root / APT}: {mismatch.hint}") from mismatch
    return {source.release: set(_allowed(source.signers, root)) for source in sources} or None


def _run(argv: Sequence[str], variables: Mapping[str, str]) -> Ended:
    done = subprocess.run(argv, env={**os.environ, **variables}, capture_output=True, check=False)
    streams = {"stdout": done.stdout, "stderr": done.stderr}
    return Ended(returncode=done.returncode, exceeded=None, level="none", **streams)


def _allowed(signers: Sequence[str], root: Path) -> Iterator[str]:
    if named := [name.upper().rstrip("!") for name in signers if FINGERPRINT.fullmatch(name)]:
        yield from named
        return
    parts = (f for f in (root / APT).glob("trusted.gpg.d/*") if TRUSTED_PART.fullmatch(f.name))
    trusted = [str(file) for file in (*(root / APT).glob("trusted.gpg"), *parts) if file.is_file()]
    for name in signers or trusted:
        try:
            yield from fingerprints(name.encode() if "-----BEGIN" in name else _read(name, root))
        except ValueError as error:
            raise UsageError(f"a source of {root / APT} has an unusable key: {error}") from error


def _read(name: str, root: Path) -> bytes:
    """A source names its keyring as the machine sees it, which may be mounted below `root`."""
    return read_apt_file(Path(name) if Path(name).is_relative_to(root) else root / name.lstrip("/"))
