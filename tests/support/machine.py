"""What a test needs from the machine, and the command line as a user calls it."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def require(is_there, what):
    """Skip without it; in CI, where everything gets installed, fail."""
    if not is_there:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"needs {what}")


def require_program(name, package):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    require(path, f"{name}: sudo apt-get install {package}")
    return path


def corpus(folder):
    """Public test files, which are not ours to ship. A test that wants them skips without."""
    root = os.environ.get("DEGENBENCH_CORPUS")
    if not (root and Path(root, folder).is_dir()):
        pytest.skip(
            f"optional: set DEGENBENCH_CORPUS to a folder of public test files with {folder}/"
        )
    return Path(root, folder)


def command_line(*arguments):
    return [sys.executable, "-m", "degenbench", *map(str, arguments)]


def cli(*arguments, env=None, **options):
    environment = {**os.environ, **(env or {})}
    return subprocess.run(
        command_line(*arguments), capture_output=True, text=True, env=environment, **options
    )


def cli_json(*arguments, **options):
    """The exit code and the one document on standard output."""
    result = cli(*arguments, "--json", **options)
    return result.returncode, json.loads(result.stdout)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


@contextmanager
def reserved_port():
    """Bound but not listening: a server that is told the port can take it, and no other gets it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def register(site, distribution, entry_points):
    """Leave in `site` what an installer would for a distribution with these entry points."""
    info = site / f"{distribution}-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1\n")
    lines = [
        line
        for group, points in entry_points.items()
        for line in (f"[{group}]", *(f"{name} = {value}" for name, value in points.items()))
    ]
    (info / "entry_points.txt").write_text("\n".join(lines))


def running(marker):
    """The ids of the processes whose command line holds `marker`."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if marker.encode() in (folder / "cmdline").read_bytes():
                found.append(int(folder.name))
    return found
