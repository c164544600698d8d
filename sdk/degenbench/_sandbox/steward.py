"""The first process of a room, which starts each command there and reports how it ended.

It runs inside the sandbox, on the standard library alone. A request is five descriptors: the
command as a file, a socket for its exit code, and its three streams. Closing that socket kills it.
"""

import _socket
import ctypes
import fcntl
import os
import select
import signal
import struct
import sys
import termios

READY, RUN, DISCARD = b"ready", b"run", b"discard"

_CLONE_NEWNS, _CLONE_NEWUSER, _CLONE_NEWNET = 0x20000, 0x10000000, 0x40000000
_PR_SET_DUMPABLE, _PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE = 4, 47, 2
_CAPABILITY_VERSION = 0x20080522
_NET_BIND_SERVICE, _NET_ADMIN, _NET_RAW, _SYS_ADMIN = 10, 12, 13, 21
_CANNOT_START, _NOT_FOUND = 126, 127


def _libc(name: str, *arguments: "int | bytes") -> None:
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


def _become_command(command: int, streams: "list[int]") -> None:
    """`command` holds the count of arguments, the home, the arguments and the environment."""
    code = _CANNOT_START
    try:
        os.setsid()
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        if os.isatty(0):
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        count, home, *words = os.pread(command, os.fstat(command).st_size, 0).split(b"\0")
        argv, pairs = words[: int(count)], [word.partition(b"=") for word in words[int(count) :]]
        _enter(home)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        code = _NOT_FOUND
        os.execvpe(argv[0], argv, {name: value for name, _, value in pairs})
    except Exception as error:
        os.write(2, f"cannot start the command: {error}\n".encode(errors="backslashreplace"))
    finally:
        os._exit(code)


class _Steward:
    def __init__(self, channel: _socket.socket) -> None:
        self._channel = channel
        self._waiting: dict[int, int] = {}
        """The socket for each running command's exit code, by process."""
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
        room = _socket.CMSG_SPACE(5 * struct.calcsize("i"))
        kind, extras, _, _ = self._channel.recvmsg(16, room, _socket.MSG_CMSG_CLOEXEC)
        descriptors = [number for *_, data in extras for number in memoryview(data).cast("i")]
        if kind == RUN:
            self._start(*descriptors)
        elif kind == DISCARD:
            # A server that kept its streams must not die of a broken pipe.
            for descriptor in descriptors:
                self._events.register(descriptor, select.POLLIN)
        return bool(kind)

    def _start(self, command: int, status: int, *streams: int) -> None:
        self._events.register(status, select.POLLIN)
        try:
            if (pid := os.fork()) == 0:
                _become_command(command, list(streams))
            self._waiting[pid] = status
        except OSError:
            self._report(status, _CANNOT_START)
        for descriptor in (command, *streams):
            os.close(descriptor)

    def _reap(self) -> None:
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] in self._waiting:
                    code = os.waitstatus_to_exitcode(ended[1])
                    self._report(self._waiting.pop(ended[0]), code if code >= 0 else 128 - code)
        except ChildProcessError:
            pass

    def _kill(self, pid: int) -> None:
        # First the process, which may not have made its group yet.
        os.kill(pid, signal.SIGKILL)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        if os.getpgid(pid) == pid:
            os.killpg(pid, signal.SIGKILL)
        self._reap()

    def _report(self, status: int, code: int) -> None:
        try:
            os.write(status, bytes([code]))
        except OSError:
            return
        finally:
            self._drop(status)

    def _drop(self, descriptor: int) -> None:
        self._events.unregister(descriptor)
        os.close(descriptor)


def main(channel_descriptor: int, role: str) -> None:
    """Serve until the channel closes."""
    os.set_inheritable(channel_descriptor, False)
    if role == "network_admin":
        _become_network_admin()
    # Now the commands, which have our user, can neither trace us nor take our descriptors.
    _libc("prctl", _PR_SET_DUMPABLE, 0, 0, 0, 0)
    # A first process gets no signal that it does not handle.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    steward = _Steward(channel := _socket.socket(fileno=channel_descriptor))
    channel.send(READY)
    steward.serve()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
