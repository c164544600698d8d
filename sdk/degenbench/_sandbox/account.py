"""A user id of its own for each command that root runs, so that nothing runs with root's rights."""

import os
import pwd
import secrets
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from degenbench._errors import Unavailable

# Unassigned by Debian and systemd, and inside the 65,536 ids that a container gets.
_IDS = range(60578, 61184)


def can_switch_user() -> bool:
    """Root can, unless it is root of a user namespace that maps no other ids."""
    if os.geteuid() != 0:
        return False
    spans = (map(int, line.split()) for line in Path("/proc/self/uid_map").read_text().splitlines())
    return any(first <= _IDS.start and _IDS.stop <= first + count for first, _, count in spans)


@contextmanager
def borrowed_user(work: Path) -> Iterator[int]:
    """Yield an unused id, which owns `work` until the block ends."""
    with socket.socket(socket.AF_UNIX) as claim:
        uid = _claim_id(claim)
        try:
            if complaint := _give(work, uid, uid):
                raise Unavailable(f"cannot hand the solver its folder: {complaint}")
            yield uid
        finally:
            _give(work, os.geteuid(), os.getegid())


def share_with_owner(work: Path) -> None:
    """While a borrowed user has `work`, give it what we have put there since."""
    if (uid := work.stat().st_uid) != os.geteuid():
        _give(work, uid, uid)


def _claim_id(claim: socket.socket) -> int:
    """Binding an abstract name is a lock that the kernel frees, however we end."""
    taken = {account.pw_uid for account in pwd.getpwall()}
    first = secrets.randbelow(len(_IDS))
    for uid in chain(_IDS[first:], _IDS[:first]):
        if uid not in taken:
            with suppress(OSError):
                claim.bind(f"\0degenbench-uid-{uid}")
                return uid
    raise Unavailable(f"more than {len(_IDS)} sandboxes are running; start fewer at once")


def _give(folder: Path, uid: int, gid: int) -> str:
    # chown(1) copes with any depth, and with -h it follows no link.
    command = ["chown", "-R", "-h", f"+{uid}:+{gid}", "--", str(folder)]
    return subprocess.run(command, check=False, capture_output=True).stderr.decode(errors="replace")
