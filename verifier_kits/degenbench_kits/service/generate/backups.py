"""Real backups of a history, made by PostgreSQL in a sandbox, and what is wrong with them."""

import gzip
import io
import json
import re
import tarfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from degenbench import DegenbenchError, Sandbox, Unavailable
from degenbench.kit import Submission, scratch_folder
from degenbench_kits.service.shared.files import Customizations, packaged
from degenbench_kits.service.shared.machine import SERVICE, service_sandbox
from degenbench_kits.service.shared.state import Member, pack

_SEGMENT_BITS = 20
_CLUSTER = "cluster.tar"

_empty_clusters: dict[int, bytes] = {}
"""By major version. `initdb` takes longer than the rest of a task, so a process runs it once."""


@dataclass
class Base:
    """What `pg_basebackup` wrote."""

    tar: bytes
    manifest: bytes

    def first_segment(self) -> str:
        """The name of the oldest WAL file that a recovery from here needs."""
        (needed,) = json.loads(self.manifest)["WAL-Ranges"]
        high, low = (int(half, 16) for half in needed["Start-LSN"].split("/"))
        return f"{needed['Timeline']:08X}{high:08X}{low >> _SEGMENT_BITS:08X}"

    def corrupt(self, text: str) -> None:
        """Flip a bit in a stored text. The database still starts; only the manifest tells."""
        if self.tar.count(old := text.encode()) != 1:
            raise DegenbenchError("the text to corrupt is not in the backup exactly once")
        self.tar = self.tar.replace(old, bytes([old[0] ^ 0x20]) + old[1:])

    def leave_pid_file(self) -> None:
        """An empty one, as a crash leaves it. One with a number may or may not stop a server."""
        self.tar = tarfile.TarInfo("postmaster.pid").tobuf() + self.tar


@dataclass(frozen=True)
class Backups:
    """The base backups by number, the archived WAL by name, and what the history printed."""

    bases: dict[int, Base]
    wal: dict[str, bytes]
    printed: str

    def noted(self, label: str) -> list[str]:
        """Each value that the history printed after that label."""
        return re.findall(rf"(?m)^{label}\|(\w+)", self.printed)


@dataclass(frozen=True)
class Archive:
    """A backup of the uploads: their contents by key, and the times of those that have one."""

    is_full: bool
    contents: Mapping[str, bytes]
    times: Mapping[str, int] = field(default_factory=dict)

    def name(self, number: int) -> str:
        """That of its file, at this place in the series."""
        return f"{number}-{'full' if self.is_full else 'incremental'}.tar.gz"


def back_up_history(
    script: str, batches: Sequence[Sequence[str]], customs: Customizations, major: int
) -> Backups:
    """Run a script on a new cluster. It finds each batch as N.sql, and leaves `backupN` folders."""
    barred = (role.name for role in customs.roles if not role.gets_in)
    own_lines = {
        "TUNING": "\n".join(f"{name} = {value}" for name, value in customs.tuning.items()),
        "BARRED": "\n".join(f"local all         {name:8} reject" for name in barred),
    }
    with scratch_folder() as work:
        (work / SERVICE).mkdir()
        if major in _empty_clusters:
            (work / SERVICE / _CLUSTER).write_bytes(_empty_clusters[major])
        for number, statements in enumerate(batches):
            (work / SERVICE / f"{number}.sql").write_bytes("\n".join(statements).encode())
        with service_sandbox(work, major, Sandbox()) as sandbox:
            if sandbox.level != "namespaces":
                raise Unavailable(
                    "making a service task needs namespaces, since initdb wants a user with a "
                    "name; see degenbench doctor, or generate on another machine"
                )
            ended = sandbox.run(
                ["sh", "-c", packaged("generate/cluster.sh") + script], environment=own_lines
            )
        if ended.returncode:
            complaint = ended.stderr.decode(errors="replace")[-500:]
            raise DegenbenchError(f"PostgreSQL could not make the backups: {complaint}")
        made = Submission(work / SERVICE)
        if major not in _empty_clusters:
            _empty_clusters[major] = made.read_bytes(_CLUSTER)
        folders = sorted(path.name for path in (work / SERVICE).glob("backup?"))
        bases = {
            number: Base(
                *(made.read_bytes(f"{folder}/{name}") for name in ("base.tar", "backup_manifest"))
            )
            for number, folder in enumerate(folders, start=1)
        }
        wal = {Path(each.path).name: made.read_bytes(each.path) for each in made.walk("wal")}
    return Backups(bases, wal, ended.stdout.decode())


def write_database(folder: Path, backups: Backups) -> None:
    """Write all base backups, and the WAL from the oldest on."""
    oldest = backups.bases[1].first_segment()
    plain = {f"base/{number}/base.tar": base.tar for number, base in backups.bases.items()}
    plain |= {f"wal/{name}": contents for name, contents in backups.wal.items() if name >= oldest}
    with ThreadPoolExecutor(len(backups.bases)) as threads:
        for name, data in zip(plain, threads.map(_compressed, plain.values()), strict=True):
            _write(folder / f"{name}.gz", data)
    for number, base in backups.bases.items():
        _write(folder / f"base/{number}/backup_manifest", base.manifest)


def write_uploads(
    folder: Path, archives: Sequence[Archive], place: str, *, read_only: bool
) -> None:
    """Full archives and their increments. The last may come from a read-only snapshot.

    `place` is the application's folder, such as `uploads/store`; the archives are of `uploads`.
    """
    inner = "." + place.removeprefix("uploads")
    for number, archive in enumerate(archives, start=1):
        mask = 0o555 if read_only and number == len(archives) else 0o755
        members = {
            f"{inner}/{key}": Member(mask & 0o666, data) for key, data in archive.contents.items()
        }
        times = {f"{inner}/{key}": time for key, time in archive.times.items()}
        folders = dict.fromkeys((".", inner), Member(mask, None))
        pack(folders | members, buffer := io.BytesIO(), times)
        _write(folder / "uploads" / archive.name(number), _compressed(buffer.getvalue()))


def _compressed(data: bytes) -> bytes:
    return gzip.compress(data, compresslevel=1, mtime=0)


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
