"""The small process between us and a sandboxed command.

It runs in a Python of its own, on the standard library alone, because entering namespaces and
changing user must not happen in ours. It follows a `plan.Plan`, reports over a socket,
and kills everything below it when the command ends or that socket closes, even if we were killed.
"""

import _socket as socket
import ctypes
import fcntl
import os
import select
import struct

# Every sandbox waits for these imports, and `signal`, `socket` or `typing` would double their time.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Any
else:
    import _signal as signal

Plan = dict[str, "Any"]

STARTED = b"started"

_CLONE_NEWNS, _CLONE_NEWUSER, _CLONE_NEWNET = 0x20000, 0x10000000, 0x40000000
_MS_BIND, _MS_REC, _MS_PRIVATE = 0x1000, 0x4000, 0x40000
_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 4, 36, 38
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_LANDLOCK_CREATE_RULESET, _LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_CONNECT_TCP, _SCOPE_SOCKETS_AND_SIGNALS = 2, 3


def _libc(name: str, *arguments: int | bytes | None) -> int:
    values = (ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    result: int = getattr(ctypes.CDLL(None, use_errno=True), name)(*values)
    if result < 0:
        raise OSError(f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def _enter_user_namespace() -> None:
    uid, gid = os.geteuid(), os.getegid()
    _libc("unshare", _CLONE_NEWUSER)
    # After a change of user, our own files in /proc would be root's.
    _libc("prctl", _PR_SET_DUMPABLE, 1, 0, 0, 0)
    maps = {"setgroups": "deny", "uid_map": f"1 {uid} 1", "gid_map": f"1 {gid} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)


def _open_relay(plan: Plan, control: socket.socket) -> None:
    """Enter an empty network, listen there for each endpoint, and hand the sockets out."""
    _libc("unshare", _CLONE_NEWNET)
    fcntl.ioctl(socket.socket(), _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    for host, port in plan["relay"]:
        listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        listener.bind((host.encode(), port))
        listener.listen()
        handed = socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", listener.fileno())
        control.sendmsg([b"relay"], [handed])
        listener.close()


def _stage(paths: list[str]) -> None:
    """Put each path at /tmp/N, where any user can reach it."""
    sources = [f"/proc/self/fd/{os.open(path, os.O_PATH)}" for path in paths]
    _libc("mount", b"tmpfs", b"/tmp", b"tmpfs", 0, b"mode=755")
    for index, source in enumerate(sources):
        target = f"/tmp/{index}"
        (os.mkdir if os.path.isdir(source) else os.mknod)(target)
        _libc("mount", source.encode(), target.encode(), None, _MS_BIND | _MS_REC, None)


def _landlock_rules(grants: list[tuple[str, str]], ports: list[int] | None) -> int:
    """Build a ruleset from all that this kernel's Landlock can restrict."""
    try:
        abi = _libc("syscall", _LANDLOCK_CREATE_RULESET, None, 0, 1)
    except OSError as error:
        raise OSError(f"this kernel has no Landlock ({error}); use Linux 5.13 or later") from error
    everything = (1 << min(12 + abi, 15)) - 1
    network = _CONNECT_TCP if abi >= 4 and ports is not None else 0
    handled = struct.pack("QQQ", everything, network, _SCOPE_SOCKETS_AND_SIGNALS if abi >= 6 else 0)
    ruleset = _libc("syscall", _LANDLOCK_CREATE_RULESET, handled, len(handled), 0)
    rights = {"list": _READ_DIR, "read": _EXECUTE | _READ_FILE | _READ_DIR, "write": everything}
    for path, access in grants:
        fitting = (
            everything if os.path.isdir(path) else _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
        )
        descriptor = os.open(path, os.O_PATH)
        rule = struct.pack("=Qi", rights[access] & fitting, descriptor)
        _libc("syscall", _LANDLOCK_ADD_RULE, ruleset, 1, rule, 0)
        os.close(descriptor)
    for port in ports if network and ports else []:
        _libc("syscall", _LANDLOCK_ADD_RULE, ruleset, 2, struct.pack("QQ", network, port), 0)
    return ruleset


def _prepare_namespaces(plan: Plan, control: socket.socket) -> None:
    if plan["uid"] is None and (
        plan["relay"] or plan["tmpfs_sizes"] or plan["most_user_namespaces"]
    ):
        _enter_user_namespace()
    if plan["relay"]:
        _open_relay(plan, control)
    if plan["staged"] or plan["tmpfs_sizes"]:
        _libc("unshare", _CLONE_NEWNS)
        _libc("mount", None, b"/", None, _MS_REC | _MS_PRIVATE, None)
    for path, size in plan["tmpfs_sizes"].items():
        _libc("mount", b"tmpfs", os.fsencode(path), b"tmpfs", 0, b"size=%d" % size)
    if plan["staged"]:
        _stage(plan["staged"])


def _become_command(plan: Plan, control: socket.socket) -> None:
    module: dict[str, Any] = {}
    if plan["init"]:
        # Now, while what it imports can still be read.
        exec(plan["init"][0], module)
    _prepare_namespaces(plan, control)
    ruleset = _landlock_rules(plan["grants"], plan["ports"]) if plan["grants"] else None
    os.chdir(plan["directory"])
    if plan["uid"] is not None:
        os.setgroups([])
        os.setgid(plan["uid"])
        os.setuid(plan["uid"])
    if most_namespaces := plan["most_user_namespaces"]:
        if plan["uid"] is not None:
            _enter_user_namespace()
        with open("/proc/sys/user/max_user_namespaces", "w") as file:
            file.write(str(most_namespaces))
    for path in plan["needed"]:
        if not os.access(path, os.R_OK):
            raise OSError(f"the sandbox's user cannot read {path}; move it out of private folders")
    if ruleset is not None:
        _libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _libc("syscall", _LANDLOCK_RESTRICT_SELF, ruleset, 0)
    os.umask(0o022)
    os.setsid()
    control.send(STARTED)
    if module:
        module["main"](*plan["init"][1:])
        os._exit(0)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(plan["argv"][0], plan["argv"], plan["environment"])


def _wait_for(child: int, control: socket.socket, wake: socket.socket) -> int:
    """Reap whatever ends, until it is `child` or we are told to stop."""
    events = select.poll()
    events.register(control, select.POLLIN)
    events.register(wake, select.POLLIN)
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == child:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code
        if pid == 0:
            woken_by = {descriptor for descriptor, _ in events.poll()}
            if control.fileno() in woken_by or signal.SIGTERM in wake.recv(4096):
                return 128 + signal.SIGKILL


def process_tree() -> dict[int, list[int]]:
    """The children of each process."""
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb", buffering=0) as file:
                parent = int(file.read(4096).rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
        children.setdefault(parent, []).append(int(name))
    return children


def descendants(pid: int, children: dict[int, list[int]]) -> list[int]:
    """Every process below `pid` in a `process_tree`."""
    found, seen = [pid], {pid}
    for parent in found:
        # Ids may have been reused while the tree was read.
        found += (new := set(children.get(parent, ())) - seen)
        seen |= new
    return found[1:]


def _kill_everything() -> None:
    """Orphans come to us as their reaper, so this ends only when no process is left."""
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for pid in descendants(os.getpid(), process_tree()):
                    try:
                        os.kill(pid, signal.SIGKILL)
                    except (ProcessLookupError, PermissionError):
                        continue
                os.wait()
    except ChildProcessError:
        return


def main(plan: Plan, control_descriptor: int) -> None:
    """Start the command, and exit with its code once nothing of it is left."""
    os.set_inheritable(control_descriptor, False)
    control = socket.socket(fileno=control_descriptor)
    wake, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno(), warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    _libc("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child = os.fork()
    if child == 0:
        try:
            _become_command(plan, control)
        except Exception as error:
            control.send(os.fsencode(str(error) or repr(error)))
        finally:
            os._exit(127)
    try:
        code = _wait_for(child, control, wake)
    finally:
        _kill_everything()
    # Taking Python down in good order would only take time.
    os._exit(code)
