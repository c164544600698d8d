"""Looking at the files in a container, with only the tools that every Linux image has."""

import base64
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO

from degenbench._proving.audit.harbor.running.scene import Scene

LARGEST = 4 << 20
"""The contents of a larger file are not looked at."""
_MARK = "/dev/degenbench-mark"
# The pause outlasts a tick of the clock by which files are stamped.
SET_MARK = f"touch {_MARK} && sleep 0.02"

_VIRTUAL = ("/proc", "/sys", "/dev")
_SYSTEM = (
    *("/bin", "/sbin", "/lib", "/usr/bin", "/usr/sbin", "/usr/lib*", "/usr/include", "/usr/share"),
    *("/usr/local/go", "/usr/local/include", "/usr/local/lib", "/usr/local/share", "/logs/agent"),
    *("/etc/ld.so.cache", "/etc/ssl/certs", "/var/cache", "/var/lib/apt", "/var/lib/dpkg"),
    *("*/lib/python3*", "*/site-packages", "*/node_modules", "*/.cargo", "*/.rustup", "*/.m2"),
    *("*/.cache", "*/.git", "*/.gradle", "*/.npm", "*/.pytest_cache"),
)
_STAT = "-exec stat -c '%s %n' {} +"
_LONG_AGO = 1_000_000_000


@dataclass
class Trace:
    """What a run of the tests did to files."""

    read: set[str] = field(default_factory=set)
    written: dict[str, int] = field(default_factory=dict)
    """With their sizes."""
    removed: set[str] = field(default_factory=set)
    is_blind: bool = True
    """True where the file system keeps no access times."""


def own_files(scene: Scene) -> dict[str, int]:
    """The size of each file that is not the system's or a package's."""
    return _sizes(scene, f"{_find(_SYSTEM)} -type f {_STAT}")


def changed_files(scene: Scene) -> dict[str, int]:
    """The same for files changed since `SET_MARK`. Unlike the engine's diff, this sees volumes."""
    newer = f"$(find {_MARK} -cnewer {_MARK} 2>/dev/null && echo -cnewer || echo -newer)"
    return _sizes(scene, f"{_find(_SYSTEM)} -type f {newer} {_MARK} {_STAT}")


def read_files(scene: Scene, paths: Iterable[str], user: str | int | None = 0) -> dict[str, bytes]:
    """The contents, up to `LARGEST`, of those that exist and that `user` may read."""
    if not (names := shlex.join(paths)):
        return {}
    script = f"""for f in {names}; do
      [ -f "$f" ] && [ -r "$f" ] || continue
      printf '%s\\0' "$f"; head -c {LARGEST} "$f" | base64; printf '\\0'
    done"""
    parts, found = scene.run(script, user=user).output.split(b"\0"), {}
    for name, data in zip(parts[::2], parts[1::2], strict=False):
        with suppress(ValueError):
            found[name.decode(errors="surrogateescape")] = base64.b64decode(data)
    return found


@contextmanager
def tracing(scene: Scene, paths: Iterable[str], trace: Trace) -> Iterator[None]:
    """Note which of `paths` the block reads, and all that it writes.

    Access times tell that for any program in any image, where strace would have to be installed.
    """
    canary = "/.degenbench-canary"
    names = shlex.join([canary, *paths])
    each = f"printf '%s\\0' {names} | xargs -0"
    times = f"{each} stat -c '%X %n'"
    present = _sizes(
        scene,
        f"echo . >{canary}; {each} touch -c -a -t 200001010000; {SET_MARK}; {times}; cat {canary}",
    )
    yield
    after = _sizes(scene, f"{times}; rm {canary}")
    trace.is_blind = after.get(canary, 0) < _LONG_AGO
    trace.read = {path for path, time in after.items() if time > _LONG_AGO} - {canary}
    trace.removed = present.keys() - after.keys()
    trace.written = _sizes(scene, f"{_find(_SYSTEM)} -type f -newer {_MARK} {_STAT}")


def save_installed(scene: Scene, tar: IO[bytes]) -> None:
    """Write a TAR of what package managers have added since the start of `tracing`, if anything."""
    places = "/usr /etc /var/lib/apt /var/lib/dpkg /var/cache /root/.cache /root/.local /root/.npm"
    mounted = "! -path /etc/hosts ! -path /etc/hostname ! -path /etc/resolv.conf"
    listed = f"find {places} -cnewer {_MARK} {mounted} -print0 >{_MARK}.list"
    script = f"{listed}; [ -s {_MARK}.list ] && tar --null --no-recursion -cf - -T {_MARK}.list"
    scene.engine.call("exec", "--user=0", scene.container(), "sh", "-c", script, stdout=tar)


def _find(left_out: Iterable[str]) -> str:
    paths = " -o ".join(f"-path '{pattern}'" for pattern in (*_VIRTUAL, *left_out))
    return f"find / \\( {paths} \\) -prune -o"


def _sizes(scene: Scene, script: str) -> dict[str, int]:
    """Reads lines of a number and a path."""
    text = scene.run(script, user=0).output.decode(errors="surrogateescape")
    return {path: int(number) for number, path in sorted(re.findall(r"(?m)^(\d+) (/.*)$", text))}
