"""A user id of its own for each solver that root runs, so that nothing runs with root's rights."""

import os
import pwd
import secrets
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from degenbench._base.errors import Unavailable
from degenbench._base.scratch import BORROWED_IDS


@dataclass
class _Loan:
    uid: int
    claim: socket.socket
    borrowers: int = 0
    turn: threading.Lock = field(default_factory=threading.Lock)


_loans: dict[Path, _Loan] = {}
_bookkeeping = threading.Lock()


def can_switch_user() -> bool:
    """Root can, unless it is root of a user namespace that maps no other ids."""
    if os.geteuid() != 0:
        return False
    spans = (map(int, line.split()) for line in Path("/proc/self/uid_map").read_text().splitlines())
    return any(
        first <= BORROWED_IDS.start and BORROWED_IDS.stop <= first + count
        for first, _, count in spans
    )


@contextmanager
def borrowed_user(work: Path) -> Iterator[int]:
    """Yield an id that owns `work` until the block ends. Commands that run at once share it."""
    with _bookkeeping:
        if work not in _loans:
            _loans[work] = _Loan(*_claim_id())
        (loan := _loans[work]).borrowers += 1
    try:
        with loan.turn:
            # Files come and go under `chown` while another command runs, so only the first is told.
            if (complaint := _give(work, loan.uid, loan.uid)) and loan.borrowers == 1:
                raise Unavailable(f"cannot hand the solver its folder: {complaint}")
        yield loan.uid
    finally:
        _give_back(work, loan)


def _give_back(work: Path, loan: _Loan) -> None:
    with loan.turn:
        if loan.borrowers == 1:
            _give(work, os.geteuid(), os.getegid())
        with _bookkeeping:
            loan.borrowers -= 1
            if not loan.borrowers:
                _loans.pop(work).claim.close()


def share_with_owner(work: Path) -> None:
    """While a borrowed user has `work`, give it what we have put there since."""
    if (uid := work.stat().st_uid) != os.geteuid() and not _is_all_owned_by(uid, work):
        _give(work, uid, uid)


def _is_all_owned_by(uid: int, folder: Path) -> bool:
    """Far quicker than starting `chown`. It only looks, so no link can mislead it into harm."""
    pending = [str(folder)]
    try:
        while pending:
            with os.scandir(pending.pop()) as listing:
                for entry in listing:
                    if entry.stat(follow_symlinks=False).st_uid != uid:
                        return False
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
    except OSError:
        return False
    return True


def _claim_id() -> tuple[int, socket.socket]:
    """Binding an abstract name is a lock that the kernel frees, however we end."""
    taken, claim = {account.pw_uid for account in pwd.getpwall()}, socket.socket(socket.AF_UNIX)
    first = secrets.randbelow(len(BORROWED_IDS))
    for uid in chain(BORROWED_IDS[first:], BORROWED_IDS[:first]):
        if uid not in taken:
            with suppress(OSError):
                claim.bind(f"\0degenbench-uid-{uid}")
                return uid, claim
    claim.close()
    raise Unavailable(f"more than {len(BORROWED_IDS)} sandboxes are running; start fewer at once")


def _give(folder: Path, uid: int, gid: int) -> str:
    # chown(1) copes with any depth, and with -h it follows no link.
    command = ["chown", "-R", "-h", f"+{uid}:+{gid}", "--", str(folder)]
    return subprocess.run(command, check=False, capture_output=True).stderr.decode(errors="replace")
