"""usage: stack start|stop|restart|status [database|application|wiki|proxy]...

Controls the service in $SERVICE; without names, all its parts. It has a wiki only if there is an
etc/wiki.conf. Each part logs to log/NAME.log. Stopping all of them empties run/, as a reboot does.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

PARTS = ("database", "application", "wiki", "proxy")

_PID_FILES = {
    "database": "database/postmaster.pid",
    "application": "run/application.pid",
    "wiki": "run/wiki.pid",
    "proxy": "run/proxy.pid",
}
_COMMANDS = {
    "database": "postgres -F -D database -c data_directory=database -h '' -k ../run -p 5432",
    "application": "/usr/bin/python3 -I ../bin/application.py",
    "wiki": "$(ls /usr/sbin/php-fpm* | tail -n 1) -F -R -y ../bin/php-fpm.conf "
    '-d opcache.optimization_level=0 -d opcache.lockfile_path="$SERVICE/run"',
    "proxy": "nginx -p . -c etc/nginx.conf -e stderr -g 'daemon off; pid run/proxy.pid;'",
}
# 90 seconds, counted in short sleeps, so that a machine that stands still uses none of them up.
_TICKS, _TICK_SECONDS = 9000, 0.01


class Failure(Exception):
    """A part does not start or stop."""


def launch(part: str) -> "subprocess.Popen[bytes]":
    """Start a part in the background, and wait until it is ready or has given up."""
    for folder in ("run", "log"):
        os.makedirs(folder, exist_ok=True)
    with open(f"log/{part}.log", "ab") as log:
        start = log.tell()
        process = subprocess.Popen(
            ["sh", "-c", f"exec {_COMMANDS[part]}"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    for _ in range(_TICKS):
        if process.poll() is not None:
            break
        lines = _pid_file(part)
        if lines[:1] == [str(process.pid)] and (part != "database" or "ready" in lines[7:]):
            return process
        time.sleep(_TICK_SECONDS)
    with open(f"log/{part}.log", "rb") as log:
        log.seek(max(start, os.fstat(log.fileno()).st_size - 1000))
        raise Failure(f"the {part} does not start: {log.read(1000).decode(errors='replace')}")


def empty_run() -> None:
    """Nothing in run/ outlives the service."""
    shutil.rmtree("run", ignore_errors=True)
    os.makedirs("run", exist_ok=True)


def _pid_file(part: str) -> list[str]:
    try:
        with open(_PID_FILES[part], errors="replace") as file:
            return [line.strip() for line in file.read(8192).splitlines()]
    except OSError:
        return []


def _is_alive(pid: str) -> bool:
    with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:
        return not file.read().rpartition(b") ")[2].startswith(b"Z")
    return False


def _running(part: str) -> str | None:
    return next((pid for pid in _pid_file(part)[:1] if pid.isdecimal() and _is_alive(pid)), None)


def _stop(part: str) -> None:
    if pid := _running(part):
        os.kill(int(pid), signal.SIGINT if part == "database" else signal.SIGTERM)
        for _ in range(_TICKS):
            if not _is_alive(pid):
                return
            time.sleep(_TICK_SECONDS)
        raise Failure(f"the {part} (process {pid}) does not stop")


def main(action: str = "", *named: str) -> None:
    """Do as the command line says."""
    if action not in ("start", "stop", "restart", "status") or not set(named) <= set(PARTS):
        raise Failure(__doc__)
    os.chdir(os.environ["SERVICE"])
    present = [part for part in PARTS if part != "wiki" or os.path.exists("etc/wiki.conf")]
    parts = [part for part in present if part in named or not named]
    if action in ("stop", "restart"):
        for part in reversed(parts):
            _stop(part)
        if len(parts) == len(present):
            empty_run()
    for part in parts:
        if action in ("start", "restart") and not _running(part):
            launch(part)
        print(f"{part}: {'running' if _running(part) else 'stopped'}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (Failure, OSError) as failure:
        sys.exit(str(failure).strip())
