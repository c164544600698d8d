"""What it takes for a meeting to fit a calendar."""

from collections.abc import Mapping
from datetime import datetime

from degenbench_kits.conversation.shared.files import STEP, Calendar, Event


def is_bookable(calendar: Calendar, meeting: Event, start: datetime) -> bool:
    """Whether it begins on the hour or half hour, and lies within a day's meeting hours."""
    opens, closes = (datetime.combine(start, limit) for limit in calendar.meeting_hours)
    return (
        start.date().isoformat() in calendar.days
        and opens <= start <= closes - meeting.length
        and not (start - opens) % STEP
    )


def clashes(
    calendar: Calendar, meeting: Event, start: datetime, moved: Mapping[str, datetime]
) -> list[Event]:
    """The events that a meeting would overlap, once those in `moved` have their new starts."""
    starts = ((event, moved.get(event.id, event.start)) for event in calendar.events)
    return [
        event
        for event, begins in starts
        if event.id != meeting.id and begins - meeting.length < start < begins + event.length
    ]
