"""The key of an export whose agent has the network, and could otherwise rebuild the truth."""

import logging
import os
import secrets
from pathlib import Path

from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath


def key_file_of(out: StrPath) -> Path:
    """Beside the task set, so that it does not travel with it."""
    return Path(f"{Path(out).resolve()}.key")


def key_for(out: StrPath) -> Path | bytes:
    """An earlier export's key is used again: replacing it would lose that set for good."""
    path = key_file_of(out)
    return path if os.path.lexists(path) else secrets.token_hex(32).encode()


def store_key(key: Path | bytes, out: StrPath) -> None:
    """Keep what `key_for` gave, and say where."""
    path = key_file_of(out)
    if isinstance(key, bytes):
        try:
            with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(key + b"\n")
        except OSError as error:
            raise UsageError(
                f"cannot write the key {path}: {error.strerror}; pass --key"
            ) from error
    logging.getLogger("degenbench").warning(
        "the key of these tasks is in %s; keep it private", path
    )
