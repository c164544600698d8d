"""What each feature contributes to the unseen delivery."""

from collections.abc import Sequence
from dataclasses import dataclass

from degenbench_kits.archive.generate.writers import Member


@dataclass(frozen=True)
class Case:
    """An archive, the tree that must come out of it, and the tree of a naive reader."""

    data: bytes
    right: Sequence[Member]
    misread: Sequence[Member]
    has_modes: bool = True
