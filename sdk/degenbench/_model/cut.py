"""How much of a chain one task holds, and how it is played."""

import hashlib
from typing import Literal

from pydantic import Field

from degenbench._base.stored import Value

Mode = Literal["sequential", "flat"]


class Cut(Value):
    """A chain is generated whole, and each task is cut from it. By default that is all of it."""

    mode: Mode = "sequential"
    max_step: int | None = Field(default=None, ge=1)
    """For `sequential`: no later step is played."""
    step: int | None = Field(default=None, ge=1)
    """For `flat`: the one step."""
    earlier_instructions: bool = False
    """For `flat`: whether the instruction repeats those of the steps before."""

    @property
    def label(self) -> str:
        """Runs that differ in this are never pooled."""
        if self.earlier_instructions:
            return f"{self.mode} with earlier instructions"
        return f"{self.mode} to step {self.max_step}" if self.max_step else self.mode

    def name_from(self, whole: str) -> str:
        """The task's `id` or `instance`, from that of the whole chain."""
        if self == Cut():
            return whole
        return hashlib.sha256(f"{whole} {self.label} {self.step}".encode()).hexdigest()[:20]
