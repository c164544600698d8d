"""Entering a sandbox's namespaces from outside, where its processes cannot see or signal us."""

import ctypes
import os
import resource
import struct
import sys
from contextlib import suppress

from .nodes import CLONE_NEWNS, libc

_CLONE_FS, _CLONE_NEWUSER = 0x200, 0x10000000
_PR_SET_NO_NEW_PRIVS, _PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE = 38, 47, 2
_CAPABILITY_VERSION, _NET_ADMIN, _SYS_ADMIN = 0x20080522, 12, 21
_OPENAT2, _RESOLVE_IN_ROOT_WITHOUT_MAGIC_LINKS = 437, 0x12
_MOST_MEMORY = 1 << 30


def join(user_namespace: int) -> None:
    """Gain rights over the sandbox's networks, and lose those over the machine's."""
    with suppress(PermissionError):
        os.setgroups([])
    libc("setns", user_namespace, _CLONE_NEWUSER)
    if resource.getrlimit(resource.RLIMIT_DATA)[0] not in range(_MOST_MEMORY):
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))


def confine(mount_namespace: int) -> None:
    """Become the sandbox's user, among the files that the sandbox had at first."""
    with open("/proc/self/uid_map", "rb") as users, open("/proc/self/gid_map", "rb") as groups:
        uid, gid = int(users.read().split()[0]), int(groups.read().split()[0])
    # Python may be installed below /tmp, which in there is the solver's.
    sys.meta_path.clear()
    os.environ.pop("LD_LIBRARY_PATH", None)
    libc("unshare", _CLONE_FS)
    libc("setns", mount_namespace, CLONE_NEWNS)
    os.setresgid(gid, gid, gid)
    os.setresuid(uid, uid, uid)
    kept = 1 << _NET_ADMIN | 1 << _SYS_ADMIN
    libc("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), struct.pack("3I12x", *[kept] * 3))
    libc("prctl", _PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, _NET_ADMIN, 0, 0)
    libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def open_below(root: int, path: str, flags: int) -> int:
    """Open a path as a process with that root would. No link leads out."""
    how = struct.pack("3Q", flags | os.O_CLOEXEC, 0, _RESOLVE_IN_ROOT_WITHOUT_MAGIC_LINKS)
    call = ctypes.CDLL(None, use_errno=True).syscall
    descriptor: int = call(_OPENAT2, root, path.encode(), how, ctypes.c_size_t(len(how)))
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)
    return descriptor
