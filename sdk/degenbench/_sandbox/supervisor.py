"""One sandboxed command, from the start of its launcher to the end of its last process."""

import marshal
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

from degenbench._base.errors import Unavailable
from degenbench._base.scratch import scratch_folder
from degenbench._sandbox import bubblewrap, launcher
from degenbench._sandbox.account import borrowed_user, can_switch_user
from degenbench._sandbox.plan import Plan, code_of, make_plan
from degenbench._sandbox.relay import serve_listeners
from degenbench._sandbox.settings import CheckerLaunch, Ended, Lasting, Launch, Level
from degenbench._sandbox.watchdog import Watchdog

_CLOSE_ON_EXEC = 1
_START_LAUNCHER = """import marshal, sys
with open(int(sys.argv[1]), "rb") as file: code, plan = marshal.loads(file.read())
exec(code); main(plan, int(sys.argv[2]))"""


def run_at(level: Level, launch: Launch, lasting: Lasting | None = None) -> Ended:
    """Raise `Unavailable` if the sandbox could not be built; all else is the command's doing."""
    # A checker must read its caller's private files, and namespaces hold it without another user.
    stays_the_caller = level == "namespaces" and isinstance(launch, CheckerLaunch)
    own_user = level != "none" and not stays_the_caller and can_switch_user()
    if level == "landlock" and not own_user:
        raise Unavailable("it needs root, to give the solver a user of its own")
    _renew_home(launch)
    with ExitStack() as stack:
        uid = stack.enter_context(borrowed_user(launch.work)) if own_user else None
        plan = make_plan(level, launch, stack.enter_context(scratch_folder()), uid, lasting)
        descriptors = [lasting.channel] if lasting else []
        if level == "namespaces":
            # By descriptor, because the command can read bubblewrap's command line.
            options = memory_file(stack, os.fsencode("\0".join([*plan.bubblewrap_options, ""])))
            descriptors += [options, status := memory_file(stack, b"")]
            plan.argv[1:1] = ["--args", str(options), "--json-status-fd", str(status), "--"]
        watchdog = Watchdog(launch, lasting)
        returncode, failure = _supervise(plan, descriptors, watchdog, lasting)
        if level == "namespaces":
            # bubblewrap writes an exit code only if it got as far as the command.
            reached = watchdog.exceeded or b'"exit-code"' in os.pread(status, 1 << 16, 0)
            if failure or not reached:
                cause = failure or watchdog.stderr.decode(errors="replace").strip()[-500:]
                failure = (
                    f"{cause}; it needs bubblewrap 0.6 or later, and you must {bubblewrap.CURE}"
                )
    if failure:
        raise Unavailable(failure)
    return Ended(
        returncode=returncode,
        stdout=bytes(watchdog.stdout),
        stderr=bytes(watchdog.stderr),
        exceeded=watchdog.exceeded,
        level=level,
    )


def _renew_home(launch: Launch) -> None:
    """An earlier command may have removed, replaced or closed its own working directory."""
    home = launch.work / "home"
    launch.work.chmod(0o700)
    # Another command may be at work there, and put a link in its place at any moment.
    with suppress(FileExistsError, IsADirectoryError):
        if home.is_symlink() or not home.is_dir():
            home.unlink(missing_ok=True)
            home.mkdir()
    with suppress(FileNotFoundError, NotADirectoryError), ExitStack() as stack:
        stack.callback(
            os.close, folder := os.open(home, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW)
        )
        os.chmod(f"/proc/self/fd/{folder}", 0o700)


def _supervise(
    plan: Plan, inherited: list[int], watchdog: Watchdog, lasting: Lasting | None
) -> tuple[int, str]:
    """Return the exit code, and the reason if the command never started."""
    with ExitStack() as stack:
        ours, theirs = map(stack.enter_context, socket.socketpair(type=socket.SOCK_SEQPACKET))
        orders = memory_file(
            stack, marshal.dumps((code_of(launcher), vars(plan) | {"stdin": None}))
        )
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _START_LAUNCHER, str(orders), str(theirs.fileno())],
            stdin=memory_file(stack, plan.stdin),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[orders, theirs.fileno(), *inherited],
            env={key: os.environ[key] for key in ["LD_LIBRARY_PATH"] if key in os.environ},
            start_new_session=True,
        )
        stack.enter_context(process)
        if lasting:
            lasting.launcher = process.pid
        theirs.close()

        def stop() -> None:
            with suppress(OSError):
                ours.shutdown(socket.SHUT_WR)
            process.wait()

        try:
            said = serve_listeners(ours, stack)
            failure = "" if said == launcher.STARTED else os.fsdecode(said) or "the launcher died"
            watchdog.watch(process, stop)
        finally:
            stop()
        with suppress(BlockingIOError):
            if late := ours.recv(1 << 16, socket.MSG_DONTWAIT):
                failure = os.fsdecode(late)
        return process.returncode, failure


def memory_file(stack: ExitStack, data: bytes) -> int:
    """A descriptor that reads as `data`, until the stack ends."""
    stack.callback(os.close, descriptor := _new_memory_file())
    written = 0
    while written < len(data):
        written += os.pwrite(descriptor, memoryview(data)[written:], written)
    return descriptor


def _new_memory_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("degenbench")
    # conda's Python is built for a C library that lacked it.
    import ctypes

    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"degenbench", _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor
