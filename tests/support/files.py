"""The shapes in which tests compare files."""

import hashlib


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def contents_of(folder):
    """The bytes of each file below `folder`, by its relative path."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
