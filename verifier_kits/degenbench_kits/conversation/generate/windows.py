"""Where the answer may lie: three windows, which the public files cannot tell apart.

Whatever is placed for the answer's sake is placed for each window, and all that is public spares
them all. Only the colleagues' diaries decide between their starts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from degenbench.kit import Stream
from degenbench_kits.conversation.generate.timetable import DAY, DAYS, WINDOW, Timetable

WINDOWS = 3


@dataclass(frozen=True)
class Places:
    """Drawn once for all attempts, which would otherwise favour an answer with room before it."""

    answer: int
    """Its index among the starts of all windows."""
    vacated: int
    """The window whose first start overlaps the meeting's old time."""


def draw_places(kinds: Sequence[str], stream: Stream) -> Places:
    """The old time always overlaps a window, but the answer only with `vacated`."""
    window = stream.between(0, WINDOWS - 1)
    others = [index for index in range(WINDOWS * WINDOW) if index != WINDOW * window]
    return Places(WINDOW * window if "vacated" in kinds else stream.choice(others), window)


def draw_windows(table: Timetable, kinds: Sequence[str], stream: Stream) -> list[int]:
    """The first start of each, in order and on days of their own. Empty if there is no room."""
    # The days before the first must hold the traps, and a leave uses up several.
    days = DAYS[5 if "shutdown" in kinds or "leave" in kinds else 3 :]
    days_drawn, free = sorted(stream.sample(days, WINDOWS)), set(table.starts())
    times = [
        {n for n in range(DAY) if free.issuperset(range(DAY * day + n, DAY * day + n + WINDOW))}
        for day in days_drawn
    ]
    if "lapse" in kinds:
        # There is room for one only, so its hours have to cover all windows.
        common = sorted(set.intersection(*times))
        times = [set(stream.shuffled(common)[:1])] * WINDOWS
    if not all(times):
        return []
    return [
        DAY * day + stream.choice(sorted(at)) for day, at in zip(days_drawn, times, strict=True)
    ]
