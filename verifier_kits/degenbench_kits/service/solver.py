"""A second solver for trial answers. It is told the way back, and can be told a wrong one."""

from dataclasses import dataclass

from degenbench.kit import Job
from degenbench_kits.service import settings
from degenbench_kits.service.files import APPLICATION_SETTINGS, PROXY_SETTINGS, Truth, packaged

_SEQUENCES = "".join(
    f"SELECT setval('{table}_id_seq', max(id) + 100) FROM {table};" for table in ("notes", "files")
)


@dataclass(frozen=True, kw_only=True)
class Solver:
    """Unlike the oracle it writes new configuration, with absolute paths and a new password."""

    truth: Truth
    backup: int
    stop_before: int | None
    replays: bool = True
    mends_sequences: bool = True
    sql: str = ""
    afterwards: str = ""
    """Shell commands to end with."""

    def __call__(self, job: Job) -> None:
        """Restore the service."""
        folder = job.exec(["printenv", "SERVICE"]).stdout.decode().removesuffix("\n")
        texts = settings.render(self.truth.setup, password="100%new", uploads=f"{folder}/uploads")
        repairs = "ALTER ROLE daybook PASSWORD '100%new';" + _SEQUENCES * self.mends_sequences
        orders = {
            "PROXY": texts[PROXY_SETTINGS].replace("log/access.log", f'"{folder}/log/web"'),
            "APPLICATION": texts[APPLICATION_SETTINGS],
            "BACKUP": self.backup,
            "REPLAYS": "yes" * self.replays,
            "STOP_BEFORE": self.stop_before or "",
            "REPAIRS": repairs + self.sql,
            "AFTERWARDS": self.afterwards,
        }
        variables = (f"{name}={value}" for name, value in orders.items())
        job.shell('exec env "$@"', *variables, "sh", "-c", packaged("templates/restore.sh"))
