"""The C core again in plain Python: the same results and the same errors, at the same offsets.

Read these to learn what the C does. The tests hold every kernel level against them.
"""

from degenbench_native.twins.body import BodyDecoder
from degenbench_native.twins.hashing import sha256_many, sha256_ranges
from degenbench_native.twins.mbox import MboxMessage, scan_mbox
from degenbench_native.twins.tar import TarMember, scan_tar

__all__ = [
    "BodyDecoder",
    "MboxMessage",
    "TarMember",
    "kernels",
    "lanes",
    "levels",
    "scan_mbox",
    "scan_tar",
    "select_level",
    "sha256_many",
    "sha256_ranges",
]


def lanes() -> int:
    """The fewest messages at once that get near the full speed of `sha256_many`."""
    return 1


def levels() -> list[str]:
    """The twins have one level."""
    return ["python"]


def select_level(name: str, /) -> None:
    """Refuse any level but that one."""
    if name not in levels():
        raise ValueError(f"this machine has no kernel level {name!r}")


def kernels() -> dict[str, str]:
    """The kernel that does each job."""
    return dict.fromkeys(("level", "decode", "crc32", "sha256", "sha256_many"), "python")
