"""Carrying a service's records from one form to another."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from degenbench_reference.packages.pool import Deb

PROBE = "0 sender receiver 1 note\n"
"""A record that shows what a script does to the others."""


class Form(NamedTuple):
    """How a table departs from UTC, the sender first, and sizes in KiB."""

    is_local: bool = False
    shift: int = 0
    """Seconds that scripts have added to each time."""
    is_swapped: bool = False
    scale: int = 1

    @classmethod
    def expected_by(cls, deb: Deb) -> Self:
        """As the head of the service's program says."""
        (head,) = re.findall(r"(?m)^# time .*", deb.files[f"usr/bin/{deb.package.name}"].decode())
        scale = 1024 if "(bytes)" in head else 1
        return cls("Europe/" in head, 0, "receiver, sender" in head, scale)

    def after(self, probe: str) -> "Form":
        """What scripts make of this form, if they made that of `PROBE`."""
        time, first, _, size, _ = probe.split()
        is_swapped = self.is_swapped != (first == "receiver")
        return Form(self.is_local, self.shift + int(time), is_swapped, self.scale * int(size))


def recast(table: str, old: Form, new: Form) -> str:
    """The same records in another form."""
    lines = []
    for line in table.splitlines():
        time, first, second, size, note = line.split(" ", 4)
        ends = f"{first} {second}" if old.is_swapped == new.is_swapped else f"{second} {first}"
        moment = int(time) - old.shift
        if old.is_local and not new.is_local:
            moment -= _central_european_offset(moment)
        lines.append(f"{moment} {ends} {int(size) * new.scale // old.scale} {note}\n")
    return "".join(lines)


def _central_european_offset(clock: int) -> int:
    """By the EU's rule, since a machine may have no database of zones."""
    moment = datetime.fromtimestamp(clock - 3600, UTC)
    last_days = (datetime(moment.year, month, 31, 1, tzinfo=UTC) for month in (3, 10))
    start, end = (day - timedelta(days=day.isoweekday() % 7) for day in last_days)
    return 7200 if start <= moment < end else 3600
