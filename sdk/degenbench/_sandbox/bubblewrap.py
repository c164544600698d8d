"""The `namespaces` level: turning a view into bubblewrap's options."""

import os
import re
import shutil
import stat
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from degenbench._base.errors import Unavailable
from degenbench._sandbox.settings import CheckerLaunch, Lasting, Launch
from degenbench._sandbox.view import SYSTEM, View

CURE = (
    "allow unprivileged user namespaces (on Ubuntu 24.04: "
    "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0)"
)
_ISOLATION = (
    "--unshare-all --unshare-user --die-with-parent --new-session --cap-drop ALL --clearenv "
    "--hostname sandbox --proc /proc --dev /dev"
)


@dataclass
class Invocation:
    """bubblewrap's options, and the paths that must be mounted at `/tmp/N` before it starts."""

    program: str
    as_other_user: bool
    options: list[str] = field(default_factory=_ISOLATION.split)
    staged: list[str] = field(default_factory=list)
    # What the launcher does in place of the options that bubblewrap lacks before 0.8.
    tmpfs_sizes: dict[str, int] = field(default_factory=dict)
    most_user_namespaces: int | None = None

    def bind(self, option: str, source: Path, target: Path) -> None:
        """Mount `source`. Another user could not reach it below a private folder, so stage it."""
        reached_as = str(source)
        if self.as_other_user:
            reached_as = f"/tmp/{len(self.staged)}"
            self.staged.append(str(source))
        self.options += [option, reached_as, str(target)]


def invocation(
    launch: Launch,
    view: View,
    control: Path,
    environment: Mapping[str, str],
    as_other_user: bool,
    lasting: Lasting | None,
) -> Invocation:
    """Build the file system from nothing: what is not mounted does not exist."""
    program = shutil.which("bwrap")
    if program is None:
        raise Unavailable("bubblewrap is missing; install it with: sudo apt-get install bubblewrap")
    call = Invocation(program, as_other_user)
    limits, role = launch.sandbox, lasting.role if lasting else "user"
    user, number = ("root", "0") if role == "root" else ("solver", "1000")
    call.options += ["--uid", number, "--gid", number]
    _limit_namespaces(call, role)
    if lasting:
        call.options += ["--as-pid-1", "--symlink", "/run", "/var/run"]
    if limits.network or launch.endpoints or limits.reach:
        # Either the machine's network, or the empty one that the launcher made for the relay.
        call.options.append("--share-net")
    for folder in ("/tmp", "/dev/shm", *(["/run"] if lasting else [])):
        _mount_temporary(call, launch, control, folder)
    for link in filter(Path.is_symlink, SYSTEM):
        call.options += ["--symlink", os.readlink(link), str(link)]
    holes = _mount_view(call, view, control)
    home = start = launch.work / "home"
    if isinstance(launch, CheckerLaunch):
        start = launch.directory
        _add_links(call, launch.links, view)
    own_files = {
        "passwd": f"{user}:x:{number}:{number}::{home}:/bin/sh\n",
        "group": f"{user}:x:{number}:\n",
    }
    for name, text in own_files.items():
        call.bind("--ro-bind", _readable_file(control / name, text), Path("/etc", name))
    resolver = Path("/etc/resolv.conf").resolve()
    if limits.network and resolver.exists() and not view.shows(resolver):
        call.bind("--ro-bind", resolver, resolver)
    call.bind("--bind", launch.work, launch.work)
    if launch.tmp_below:
        # Covered, so that no command can put a link where a later one's /tmp will be.
        call.options += ["--tmpfs", str(launch.tmp_below)]
        holes.append(str(launch.tmp_below))
    for path in (*holes, "/dev", "/"):
        call.options += ["--remount-ro", path]
    for name, value in environment.items():
        call.options += ["--setenv", name, value]
    call.options += ["--chdir", str(start)]
    return call


def _limit_namespaces(call: Invocation, role: str) -> None:
    # `ip netns` needs /sys. Our init takes one more user namespace, and then forbids them.
    if role == "network_admin":
        call.options += ["--ro-bind", "/sys", "/sys"]
    elif _is_recent(call.program):
        call.options.append("--disable-userns")
    else:
        # Those that bubblewrap itself takes: one to mount in, and one to leave uid 0.
        call.most_user_namespaces = 1 if role == "root" else 2


@cache
def _is_recent(program: str) -> bool:
    """Ubuntu 22.04 has 0.6."""
    said = subprocess.run([program, "--version"], capture_output=True, check=False).stdout
    return not re.search(rb" 0\.[0-7]\.", said)


def _mount_temporary(call: Invocation, launch: Launch, control: Path, folder: str) -> None:
    size = min(launch.sandbox.memory, launch.sandbox.output)
    if not launch.tmp_below and _is_recent(call.program):
        call.options += ["--size", str(size), "--tmpfs", folder]
        return
    (source := (launch.tmp_below or control) / os.urandom(6).hex()).mkdir()
    source.chmod(0o1777)
    if not launch.tmp_below:
        call.tmpfs_sizes[str(source)] = int(size)
    call.bind("--bind", source, Path(folder))


def _add_links(call: Invocation, links: Mapping[str, Path], view: View) -> None:
    for name, target in links.items():
        if not any(path.is_relative_to(name) for path in view.rules):
            call.options += ["--symlink", str(target), name]


def _mount_view(call: Invocation, view: View, control: Path) -> list[str]:
    """Mount each change of the view, and return the holes, which are still writable."""
    # An empty folder would import as a namespace package, and look like a success.
    stub = _readable_file(
        control / "hidden" / "__init__.py",
        'raise ModuleNotFoundError(f"{__name__} is hidden from the sandbox", name=__name__)\n',
    )
    holes: list[str] = []
    for path, shown in view.changes():
        if shown:
            call.bind("--ro-bind", path, path)
        elif call.as_other_user and _is_behind_a_closed_folder(path, view):
            continue
        elif path in view.packages or not path.is_dir():
            call.bind("--ro-bind", stub.parent if path.is_dir() else stub, path)
        else:
            call.options += ["--tmpfs", str(path)]
            holes.append(str(path))
    return holes


def _is_behind_a_closed_folder(path: Path, view: View) -> bool:
    """Then it is out of reach already, and bubblewrap could not get there to cover it."""
    for parent in path.parents:
        if not view.shows(parent):
            break
        if not parent.stat().st_mode & stat.S_IXOTH:
            return True
    return False


def _readable_file(path: Path, text: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.parent.chmod(0o755)
    path.write_bytes(os.fsencode(text))
    path.chmod(0o644)
    return path
