"""Giving the world its own handles on a new network, before a solver can change anything."""

import os
import socket

from .nodes import CLONE_NEWNS, enter, libc

_MS_PRIVATE_RECURSIVELY, _MNT_DETACH = 0x44000, 2
_ETH_P_ALL = 3


def main(nodes: list[str]) -> None:
    """Send the descriptors of `handles.Handles` to the socket that is our standard output."""
    own = [_open(path) for path in ("/proc/self/ns/user", "/proc/self/ns/mnt", "/")]
    taps = []
    for node in nodes:
        enter(node)
        taps.append(socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(_ETH_P_ALL)))
    # A copy of the sandbox's mounts that no later mount reaches, with the machine's own /etc.
    libc("unshare", CLONE_NEWNS)
    libc("mount", None, b"/", None, _MS_PRIVATE_RECURSIVELY, None)
    libc("umount2", b"/etc", _MNT_DETACH)
    descriptors = [*own, _open("/proc/self/ns/mnt"), *(tap.fileno() for tap in taps)]
    with socket.socket(fileno=os.dup(1)) as world:
        socket.send_fds(world, [b"\n"], descriptors)


def _open(path: str) -> int:
    return os.open(path, os.O_RDONLY)
