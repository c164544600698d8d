"""The programs that the service runs on, and a sandbox that is set up for it."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from glob import glob
from pathlib import Path

from degenbench import Sandbox, Unavailable
from degenbench.kit import SYSTEM_PATH, Need, Room, open_room

SERVICE = "service"
"""The service's folder, below the sandbox's."""
PYTHON = "/usr/bin/python3"

MEDIAWIKI = Path("/usr/share/mediawiki")

_OLDEST_POSTGRES = 15
_SECONDS_TO_STOP = 90
# With the longest name below it, this still fits into a socket's address.
_PLAIN = re.compile(r"[\w./-]{1,60}", re.ASCII)
# The PostgreSQL project's own, which has every major version for every release of Debian.
_POSTGRES_REPOSITORY = (
    "apt-get install --yes --no-install-recommends postgresql-common ca-certificates gnupg "
    "&& /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y"
)
# Where Debian's packages put a major version, and the PostgreSQL project's RPMs.
_POSTGRES_FOLDERS = ("/usr/lib/postgresql/", "/usr/pgsql-")


def postgres_versions() -> dict[int, Path]:
    """The folder with the programs of each major version that is installed."""
    return {
        int(major): Path(server).parent
        for start in _POSTGRES_FOLDERS
        for server in glob(f"{start}*/bin/postgres")
        if (major := server.removeprefix(start).partition("/")[0]).isdecimal()
    }


def postgres_programs(major: int) -> Path:
    """The folder with one major version's programs. No other can read its files."""
    if (folder := postgres_versions().get(major)) is None:
        raise Unavailable(
            f"these backups need PostgreSQL {major}; to get it: sudo apt-get install "
            f"postgresql-{major} (from apt.postgresql.org if your system has another version)"
        )
    return folder


def search_path(major: int) -> str:
    """A PATH on which that version comes first."""
    return f"{postgres_programs(major)}:{SYSTEM_PATH}"


def postgres_since(oldest: int) -> Need:
    """The need for that major version or a later one."""
    return Need(
        f"PostgreSQL {oldest} or later",
        "sudo apt-get install postgresql",
        lambda: max(postgres_versions(), default=0) >= oldest,
        # Backups open only in the major version that made them.
        ["postgresql-{postgresql}"],
        _POSTGRES_REPOSITORY,
    )


NEEDS = (
    postgres_since(_OLDEST_POSTGRES),
    Need.program("nginx", "nginx", path=SYSTEM_PATH),
    Need(
        f"psycopg2 for {PYTHON}",
        "sudo apt-get install python3-psycopg2",
        lambda: bool(glob("/usr/lib*/python3*/*-packages/psycopg2")),
        ["python3", "python3-psycopg2"],
    ),
)


def _has_mediawiki() -> bool:
    """The generator writes the wiki's rows, and other versions have other tables."""
    with suppress(OSError):
        return b"'MW_VERSION', '1.39." in (MEDIAWIKI / "includes/Defines.php").read_bytes()
    return False


WIKI_NEEDS = (
    Need(
        "PHP with FPM and PostgreSQL's driver (only for the preset expert)",
        "sudo apt-get install php-cli php-fpm php-pgsql",
        lambda: bool(glob("/usr/sbin/php-fpm*") and glob("/usr/lib/php/*/pgsql.so")),
        ["php-cli", "php-fpm", "php-pgsql"],
    ),
    Need(
        "MediaWiki 1.39 (only for the preset expert)",
        "sudo apt-get install mediawiki (Debian 12 has that version)",
        _has_mediawiki,
        ["mediawiki"],
    ),
)


def require_programs(major: int, *, wiki: bool) -> None:
    """Raise `Unavailable` unless the whole service can run here."""
    postgres_programs(major)
    for need in (*NEEDS, *WIKI_NEEDS * wiki):
        need.require()


def plain(work: Path) -> Path:
    """The name under which a sandbox knows `work`: its own if that will do, or else a link's.

    Sockets cannot have long paths, `PGHOST` no comma, and a configuration file hardly any mark.
    """
    if _PLAIN.fullmatch(str(work)):
        return work
    return Path("/tmp", f".daybook-{hashlib.sha256(os.fsencode(work)).hexdigest()[:16]}")


@contextmanager
def service_sandbox(
    work: Path, major: int, limits: Sandbox, hide: Sequence[Path] = ()
) -> Iterator[Room]:
    """A sandbox in which `psql` reaches the service's database as its administrator."""
    name = plain(work)
    environment = {
        "PATH": f"{name / 'bin'}:{search_path(major)}",
        "SERVICE": str(name / SERVICE),
        "PGDATA": str(name / SERVICE / "database"),
        "PGHOST": str(name / SERVICE / "run"),
        "PGUSER": "postgres",
        "MW_CONFIG_FILE": str(name / "bin/LocalSettings.php"),
    }
    with ExitStack() as stack:
        sandbox = stack.enter_context(open_room(work, limits, hide=hide, environment=environment))
        if name != work:
            _link(stack, sandbox, name, work)
        # A server that is killed leaves its shared memory, unless that is in a namespace.
        if sandbox.level != "namespaces":
            stack.callback(stop_database, sandbox, work, major, "immediate")
        yield sandbox


def _link(stack: ExitStack, sandbox: Room, name: Path, work: Path) -> None:
    """In the machine's /tmp, where programs are looked up, and in the sandbox's own, if any."""
    try:
        name.symlink_to(work)
        stack.callback(name.unlink, missing_ok=True)
        if (
            sandbox.level == "namespaces"
            and (ended := sandbox.run(["ln", "-s", work, name])).returncode
        ):
            raise OSError(ended.stderr.decode(errors="replace").strip())
    except OSError as error:
        raise Unavailable(
            f"cannot give {work} a short name in /tmp ({error}); set TMPDIR to a short, plain path"
        ) from error


def stop_database(sandbox: Room, work: Path, major: int, mode: str) -> None:
    """Stop it if it runs. One that will not stop ends with its sandbox."""
    sandbox.run(
        [postgres_programs(major) / "pg_ctl", "stop", f"--mode={mode}", "--timeout=86400"],
        seconds=_SECONDS_TO_STOP,
        environment={"PGDATA": str(work / SERVICE / "database")},
    )
