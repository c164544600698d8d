"""Opening the same stored tasks many times over."""

import os
from functools import lru_cache

from degenbench._model.task import TASK_FILE, Task, load


def load_once(path: str) -> Task:
    """A loaded task remembers its parsed files and their digests, so keep the latest ones."""
    try:
        found = os.stat(os.path.join(path, TASK_FILE))
    except OSError:
        return load(path)
    return _load_in_state(path, found.st_ino, found.st_ctime_ns, found.st_size)


@lru_cache(maxsize=64)
def _load_in_state(path: str, *state: int) -> Task:
    return load(path)
