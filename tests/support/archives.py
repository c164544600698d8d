"""Small archives for the tests, and the shapes in which they are compared."""

import io
import tarfile
import warnings
import zipfile

import pytest

from degenbench.formats import has_libarchive
from support.files import sha256
from support.machine import require


@pytest.fixture(autouse=True)
def libarchive_is_there():
    require(has_libarchive(), "libarchive: sudo apt-get install libarchive13")


def hashes(files):
    return {path: sha256(data) for path, data in files.items()}


def listed(contents):
    return {entry.path: entry.sha256 for entry in contents.entries if entry.kind == "file"}


def tar_of(*members, **options):
    """Each member is (name, bytes) for a file, or (name, type, link)."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", **options) as tar:
        for name, *rest in members:
            info = tarfile.TarInfo(name)
            if len(rest) == 1:
                info.size = len(rest[0])
                tar.addfile(info, io.BytesIO(rest[0]))
            else:
                info.type, info.linkname, info.mode = *rest, 0o755
                tar.addfile(info)
    return buffer.getvalue()


def zip_of(*members, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in members:
            archive.writestr(name, data)
    return buffer.getvalue()


def symlink(name, target):
    return name, tarfile.SYMTYPE, target


def hardlink(name, target):
    return name, tarfile.LNKTYPE, target


def folder(name):
    return name, tarfile.DIRTYPE, ""
