"""A name as a FAT or exFAT folder stores it."""

import calendar
import time
from dataclasses import dataclass

FOLDER = 0x10


@dataclass(frozen=True, slots=True)
class Stored:
    """`at` is its offset in its folder. Times are a date and a time of day, packed as DOS does."""

    at: int
    name: str
    first_cluster: int
    size: int
    is_deleted: bool = False
    is_folder: bool = False
    is_file: bool = False
    created: int = 0
    modified: int = 0
    zone: int | None = None
    """Of `modified`, in seconds east of UTC."""
    is_contiguous: bool = False
    initialised: int | None = None
    notes: tuple[str, ...] = ()

    def modified_seconds(self) -> int:
        """Since 1970. Without a zone the time is this machine's, as it is to Windows."""
        date, clock = divmod(self.modified, 1 << 16)
        day = 1980 + (date >> 9), date >> 5 & 15, date & 31
        fields = (*day, clock >> 11, clock >> 5 & 63, 2 * (clock & 31), 0, 0, -1)
        if not 1 <= day[1] <= 12:
            return 0
        return (
            int(time.mktime(fields)) if self.zone is None else calendar.timegm(fields) - self.zone
        )
