"""The first process of a lasting sandbox, which starts each command and reports how it ended.

It runs inside the sandbox, on the standard library alone. A request is five descriptors: the
command as a file, a socket for the reply, and its three streams. Closing that socket kills it.
The reply is two bytes: the exit code, and whether nothing is left running.
"""

import _socket
import ctypes
import errno
import os
import resource
import select
import struct

# `signal` and `typing` would double the time that this takes to start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

READY, RUN, DISCARD = b"ready", b"run", b"discard"

_CLONE_NEWNS, _CLONE_NEWUSER, _CLONE_NEWNET = 0x20000, 0x10000000, 0x40000000
_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER, _PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE = 4, 36, 47, 2
_CAPABILITY_VERSION = 0x20080522
_NET_BIND_SERVICE, _NET_ADMIN, _NET_RAW, _SYS_ADMIN = 10, 12, 13, 21
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_CANNOT_START, _NOT_FOUND = 126, 127
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


def _libc(name: str, *arguments: int | bytes) -> None:
    values = (ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*values) < 0:
        raise OSError(f"{name}: {os.strerror(ctypes.get_errno())}")


def _become_network_admin() -> None:
    """In a user namespace below the sandbox's, whose mounts can be covered but not taken away."""
    uid, gid = os.geteuid(), os.getegid()
    _libc("unshare", _CLONE_NEWUSER | _CLONE_NEWNS | _CLONE_NEWNET)
    settings = {
        "self/setgroups": "deny",
        "self/uid_map": f"{uid} {uid} 1",
        "self/gid_map": f"{gid} {gid} 1",
        "sys/user/max_user_namespaces": "0",
    }
    for name, text in settings.items():
        with open(f"/proc/{name}", "w") as file:
            file.write(text)
    # Not as uid 0, under which tcpdump and dnsmasq try to change user, and fail.
    granted = (_NET_BIND_SERVICE, _NET_ADMIN, _NET_RAW, _SYS_ADMIN)
    mask = sum(1 << capability for capability in granted)
    _libc("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), struct.pack("3I12x", *[mask] * 3))
    for capability in granted:
        _libc("prctl", _PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, capability, 0, 0)


def _enter(home: bytes) -> None:
    """An earlier command may have removed, replaced or closed its own working directory."""
    os.chmod(os.path.dirname(home), 0o700)
    if os.path.islink(home) or os.path.isfile(home):
        os.unlink(home)
    os.makedirs(home, exist_ok=True)
    os.chmod(home, 0o700)
    os.chdir(home)


def _spawn(command: int, streams: list[int]) -> int:
    """`command` holds the count of arguments, the home, the arguments and the environment."""
    count, home, *words = os.pread(command, os.fstat(command).st_size, 0).split(b"\0")
    argv, pairs = words[: int(count)], [word.partition(b"=") for word in words[int(count) :]]
    environment = {name: value for name, _, value in pairs}
    _enter(home)
    # The program is looked for on our own PATH.
    os.putenv(b"PATH", environment[b"PATH"])
    copies = [(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)]

    # Not by `fork`, which for a Python takes longer than a short command does.
    def spawn(argv: list[bytes], **group: int) -> int:
        options = {"file_actions": copies, "setsigdef": _IGNORED_BY_PYTHON, **group}
        return os.posix_spawnp(argv[0], argv, environment, **options)  # type: ignore[arg-type]

    if os.isatty(streams[0]):
        return spawn([b"setsid", b"--ctty", *argv])
    try:
        return spawn(argv, setpgroup=0)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
    # A script without `#!`, which a shell would run too.
    return spawn([b"sh", b"-c", b'exec "$0" "$@"', *argv], setpgroup=0)


class _Init:
    def __init__(self, channel: _socket.socket) -> None:
        self._channel = channel
        self._waiting: dict[int, int] = {}
        """The socket for each running command's reply, by process."""
        self._wake, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._events = select.poll()
        self._events.register(channel, select.POLLIN)
        self._events.register(self._wake, select.POLLIN)

    def serve(self) -> None:
        """One event at a time, because handling one may close another's descriptor."""
        while True:
            descriptor = self._events.poll()[0][0]
            if descriptor == self._channel.fileno():
                if not self._take_request():
                    return
            elif descriptor == self._wake:
                os.read(self._wake, 4096)
                self._reap()
            elif descriptor in self._waiting.values():
                self._kill(next(pid for pid, each in self._waiting.items() if each == descriptor))
            elif os.read(descriptor, 1 << 16):
                # To the back of the queue, or a flood would starve the rest.
                self._events.unregister(descriptor)
                self._events.register(descriptor, select.POLLIN)
            else:
                self._drop(descriptor)

    def _take_request(self) -> bool:
        space = _socket.CMSG_SPACE(5 * struct.calcsize("i"))
        kind, extras, _, _ = self._channel.recvmsg(16, space, _socket.MSG_CMSG_CLOEXEC)
        descriptors = [number for *_, data in extras for number in memoryview(data).cast("i")]
        if kind == RUN:
            self._start(*descriptors)
        elif kind == DISCARD:
            # A server that kept its streams must not die of a broken pipe.
            for descriptor in descriptors:
                self._events.register(descriptor, select.POLLIN)
        return bool(kind)

    def _start(self, command: int, reply: int, *streams: int) -> None:
        self._events.register(reply, select.POLLIN)
        try:
            self._waiting[_spawn(command, list(streams))] = reply
        except (OSError, ValueError) as error:
            _send(streams[2], f"cannot start the command: {error}\n".encode(errors="replace")[:999])
            is_missing = isinstance(error, FileNotFoundError)
            self._report(reply, _NOT_FOUND if is_missing else _CANNOT_START, is_idle=False)
        for descriptor in (command, *streams):
            os.close(descriptor)

    def _reap(self) -> None:
        codes, is_idle = {}, False
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            is_idle = True
        for pid in codes.keys() & self._waiting.keys():
            code = codes[pid] if codes[pid] >= 0 else 128 - codes[pid]
            self._report(self._waiting.pop(pid), code, is_idle)

    def _kill(self, pid: int) -> None:
        # First the process, which may not have made its group yet.
        os.kill(pid, signal.SIGKILL)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        if os.getpgid(pid) == pid:
            os.killpg(pid, signal.SIGKILL)
        self._reap()

    def _report(self, reply: int, code: int, is_idle: bool) -> None:
        _send(reply, bytes([code, is_idle]))
        self._drop(reply)

    def _drop(self, descriptor: int) -> None:
        self._events.unregister(descriptor)
        os.close(descriptor)


def _send(descriptor: int, data: bytes) -> None:
    """Nobody may be listening any more."""
    try:
        os.write(descriptor, data)
    except OSError:
        return


def _hand_out_listeners(channel: _socket.socket, addresses: list[tuple[str, int]]) -> None:
    """Those that the launcher made lie in the network that we have left."""
    import fcntl

    for host, port in addresses:
        listener = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET)
        fcntl.ioctl(listener, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        listener.bind((host.encode(), port))
        listener.listen()
        handed = _socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener.fileno())
        channel.sendmsg([b"relay"], [handed])
        listener.close()


def main(
    channel_descriptor: int, role: str, limits: dict[str, int], relayed: list[tuple[str, int]]
) -> None:
    """Serve until the channel closes. `limits` are by the names that prlimit(1) has for them."""
    os.set_inheritable(channel_descriptor, False)
    channel = _socket.socket(fileno=channel_descriptor)
    for name, most in limits.items():
        resource.setrlimit(getattr(resource, f"RLIMIT_{name.upper()}"), (most, most))
    if role == "network_admin":
        _become_network_admin()
        _hand_out_listeners(channel, relayed)
    # Now the commands, which have our user, can neither trace us nor take our descriptors.
    _libc("prctl", _PR_SET_DUMPABLE, 0, 0, 0, 0)
    # Orphans come to us also where we are not the first process of a namespace.
    _libc("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # A first process gets no signal that it does not handle.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    init = _Init(channel)
    channel.send(READY)
    init.serve()
