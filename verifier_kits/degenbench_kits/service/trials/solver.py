"""A second solver for trial answers. It is told the way back, and can be told a wrong one."""

from collections.abc import Iterator
from dataclasses import dataclass

from degenbench.kit import Job
from degenbench_kits.service.generate import settings
from degenbench_kits.service.shared.files import (
    APPLICATION_SETTINGS,
    PROXY_SETTINGS,
    Merge,
    Truth,
    packaged,
)

_NEW_PASSWORD = "100%new"
_SEQUENCES = "".join(
    f"SELECT setval('{table}_id_seq', max(id) + 1000) FROM {table};" for table in ("notes", "files")
)


@dataclass(frozen=True, kw_only=True)
class Solver:
    """Unlike the oracle it writes new configuration, with absolute paths."""

    truth: Truth
    backup: int
    stop_before: int | None
    changes_password: bool
    replays: bool = True
    merge: Merge | None = None
    mends_sequences: bool = True
    sql: str = ""
    afterwards: str = ""
    """Shell commands to end with."""

    def __call__(self, job: Job) -> None:
        """Restore the service."""
        folder = job.exec(["printenv", "SERVICE"]).stdout.decode().removesuffix("\n")
        setup = self.truth.setup
        changes = {"uploads": f"{folder}/{setup.sound['uploads']}"}
        repairs = _SEQUENCES * self.mends_sequences
        if self.changes_password:
            changes["password"] = _NEW_PASSWORD
            repairs += f"ALTER ROLE daybook PASSWORD '{_NEW_PASSWORD}';"
        texts = settings.render(setup, (), **changes)
        parameters = {
            "PROXY": texts[PROXY_SETTINGS].replace("log/access.log", f'"{folder}/log/web"'),
            "APPLICATION": texts[APPLICATION_SETTINGS],
            "BACKUP": self.backup,
            "REPLAYS": "yes" * self.replays,
            "STOP_BEFORE": self.stop_before or "",
            "MERGE": self.merge.sql if self.merge else "",
            "VERSIONS": "".join(self._versions()),
            "REPAIRS": repairs + self.sql,
            "AFTERWARDS": self.afterwards,
        }
        variables = (f"{name}={value}" for name, value in parameters.items())
        job.shell('exec env "$@"', *variables, "sh", "-c", packaged("trials/restore.sh"))

    def _versions(self) -> Iterator[str]:
        archives = self.merge.archives if self.merge else {}
        inner = "." + self.truth.setup.sound["uploads"].removeprefix("uploads")
        for name in sorted(set(archives.values())):
            yield f"{name} {' '.join(f'{inner}/{k}' for k in archives if archives[k] == name)}\n"
