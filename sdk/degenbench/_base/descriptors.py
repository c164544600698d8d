"""The limit on open files, which at its usual 1,024 would allow only some 25 worlds at once."""

import os
import sys
from contextlib import suppress


def allow_descriptors(count: int) -> None:
    """Raise this process's soft limit, within the hard one, if fewer than `count` are left."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(OSError, ValueError):
        if 0 <= soft < (needed := len(os.listdir("/dev/fd")) + count):
            wanted = 2 * max(needed, soft)
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard)
            )
