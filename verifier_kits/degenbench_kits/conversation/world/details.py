"""Finding the days, times and other values in a message's text.

Each is replaced by a capital letter, its mark, which says what it is and whether the action has it
too. The rest of the text is in lower case, so `listener` can read it with plain patterns.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime

from degenbench_kits.conversation.shared.files import Kind
from degenbench_kits.conversation.shared.phrases import MONTHS, WEEKDAYS, YEAR, phrases
from degenbench_kits.conversation.world.numerals import in_figures
from degenbench_kits.conversation.world.values import MONTH, minutes_of, plain

WEEKDAY, DATE, TIME, VALUE = "WX", "DY", "TZ", "VU"
"""Pairs of marks: the first for a detail of the action, and the second for any other."""

_Reader = Callable[[re.Match[str]], Iterable[str]]

_WEEKDAY = (
    "|".join(f"{day.lower()}s?" for day in WEEKDAYS)
    + rf"|(?:mon|tues?|weds?|thu(?:rs?)?|fri)(?:\.(?= (?:\d|at |the |[DY]|{MONTH})))?"
    + r"|(?:sat|sun)(?=\.? (?:at )?[\dDY])"
)
_MONTH = rf"(?!may (?:work|be|suit|do|not|have|well|i|we)\b)(?P<month>{MONTH})"
_NTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:[ ,.-]{1,2}(?P<year>20\d\d))?"
_NO_TIME = r"(?![:.h]\d| ?[ap]\.?m\b)"
# The last dot of `p.m.` may end the sentence too.
_HALF = (
    r"(?: ?| in the (?=[ae]|morning))(?P<half>[ap](?=\.? ?m\b)|(?<=\d)[ap]\b|morning|afternoon"
    r"|evening)(?:\.? ?m\b(?:\.(?= (?:on|is|to|until|works|suits|would|then|sharp|-)))?)?"
)
_HOUR = r"(?P<hour>[01]?\d|2[0-3])"
_DURATION = (
    r"(?<![\d:.])(?:\d\d?[ -]?(?:minutes?|mins?)(?! (?:past|to|after|before))"
    r"|\d(?:\.5)?[ -]?(?:hours?|hrs?|days?|weeks?|months?|years?))\b"
)
_BEFORE_HOUR = r"(?:\b(?:at|around|say|about|from|by|until|till)|@|[WXDY],?|[TZ] ?(?:,|or|to|-|/))"


def keys_of_start(start: datetime) -> set[str]:
    """What the details that name a start are read as."""
    return {
        WEEKDAYS[start.weekday()][:3].lower(),
        f"{start.year}-{start.month}-{start.day}",
        f"day {start.day}",
        str(60 * start.hour + start.minute),
    }


def prepared(text: str) -> str:
    """Lower case and figures, with a line break as the end of a clause."""
    text = plain(re.sub(r"\s*\n\s*", " ; ", text.replace("\N{EM DASH}", " - "))).lower()
    text = re.sub(r'[*_`"]', "", text)
    text = re.sub(r"\b(?:12 )?(?:noon|midday)\b", "12:00", in_figures(text))
    return re.sub(r"(?<=\d\d-\d\d)t(?=\d\d:)", " ", text)


def mark_moments(
    text: str, own: Collection[str], end: str | None = None, *, has_counts: bool = False
) -> str:
    """Mark each date, weekday and time.

    `end` is a time that may close a range, and is dropped. If the text `has_counts`, a bare number
    is an hour only beside a day.
    """
    text = re.sub(_DURATION, " ", text)
    for pattern in (
        r"(?P<year>20\d\d)[./-](?P<month>\d\d?)[./-](?P<day>\d\d?)",
        rf"(?<![:.]){_NTH}[ ./-]{{0,2}}(?:of )?{_MONTH}{_YEAR}",
        rf"{_MONTH}[ ./-]{{0,2}}(?:the )?{_NTH}{_NO_TIME}{_YEAR}",
        r"(?<![:.])(?P<day>\d\d?)([./-])(?P<month>\d\d?)\2(?P<year>(?:20)?\d\d)",
        rf"(?<![:.])(?P<day>\d\d?)(?:/|\.(?=0?[1-9]\b))(?P<month>\d\d?){_NO_TIME}",
    ):
        text = _mark(text, pattern, DATE, own, _dates)
    ordinal = r"\d\d?(?:st|nd|rd|th)(?! floor)|(?<=the )[1-3]\d(?![:.h]\d)"
    text = _mark(text, ordinal, DATE, own, lambda m: [f"day {int(m[0].rstrip('stndrh'))}"])
    text = _mark(text, _WEEKDAY, WEEKDAY, own, lambda match: [match[0][:3]])
    # In `Tuesday 18 at 2`, the number after the weekday is a date.
    beside = r"(?<=[WX] )\d\d?(?=,? (?:at|@|from) ?\d|,? \d\d?(?:[:.h]\d| ?[ap]m))"
    text = _mark(text, beside, DATE, own, lambda match: [f"day {int(match[0])}"])
    return _mark_times(text, own, end, r"[WXDY] at" if has_counts else _BEFORE_HOUR)


def mark_values(text: str, kind: Kind, own: Collection[str], people: Mapping[str, str]) -> str:
    """Mark each value of a kind that is no moment. `people` gives the person for each name."""
    for pattern, read in _value_readers(kind, people).items():
        text = _mark(text, pattern, VALUE, own, read)
    return text


def values_in(text: str, kind: Kind, people: Mapping[str, str]) -> set[str]:
    """What the values that `mark_values` finds are read as."""
    readers = _value_readers(kind, people).items()
    return {key for each, read in readers for m in _whole(each).finditer(text) for key in read(m)}


def _value_readers(kind: Kind, people: Mapping[str, str]) -> dict[str, _Reader]:
    def code(match: re.Match[str]) -> list[str]:
        return [re.sub(r"[ ,.-]", "", match[1])]

    if kind == "person":
        return {"|".join(people): lambda match: [people[match[0]]]}
    if kind == "town":
        return {_spellings(town): _always(town) for town in phrases().towns}
    if kind == "count":
        # Lower numbers are mostly words, as in `that one` and `a second`.
        return {r"(?<![\d][.,:])0?([3-9]|[1-9]\d+)(?:\.0+)?(?![.,:]\d)": code}
    if kind == "extension":
        return {r"(?:x|extn?)?(\d(?:(?:[ ,-]|, )?\d){3})": code}
    return {r"(?:rm|room)?([a-z][ .-]{0,3}\d(?:[ .-]?\d){2})": code}


def _always(key: str) -> _Reader:
    return lambda _: [key]


def _spellings(town: str) -> str:
    short = {"st": "(?:st|saint)", "north": "(?:north|nth|n)", "west": "(?:west|w)"}
    return "[ .-]{0,2}".join(short.get(word, word) for word in plain(town).split())


def _mark_times(text: str, own: Collection[str], end: str | None, before_hour: str) -> str:
    def replace(match: re.Match[str]) -> str:
        parts = match.groupdict()
        if parts["half"] == "morning":
            parts["half"] = "a"
        key = str(minutes_of(parts))
        lead = parts.get("lead") or ""
        before = match.string[max(0, match.start() - 20) : match.start()] + lead
        if key == end and re.search(
            r"(?:-|\b(?:to|until|till?|and|(?:end|finish)\w*(?: at)?)) ?$", before
        ):
            return lead
        return lead + TIME[key not in own]

    half = f"(?:{_HALF})?"
    for pattern in (
        r"(?P<offset>half|quarter|[1-5][05](?= min| past))(?: min\w*)?[ -](?P<way>past|after|to)"
        rf"[ -]{_HOUR}{half}",
        rf"(?P<offset>half)[ -]{_HOUR}{half}",
        rf"{_HOUR}[:.h](?P<minute>[0-5]\d)(?::00)?{half}(?: ?(?:h|hrs|hours)|ish)?",
        rf"{_HOUR}[ -](?P<minute>15|30|45){half}",
        rf"{_HOUR}(?P<minute>00|15|30|45){half}(?: ?(?:h|hrs|hours))?",
        rf"{_HOUR}(?: ?oclock)?{_HALF}",
        rf"{_HOUR}(?: ?(?:oclock|h|ish|sharp)|-ish|(?= on [WXDY]| ?(?:-|or) ?[TZ])){half}",
    ):
        text = _whole(pattern).sub(replace, text)
    # A bare number is an hour by what it follows, which may be the hour before it in a list.
    bare = re.compile(
        rf"(?P<lead>{before_hour} ?){_HOUR}{half}(?!\w| (?:of|point|people|things?|more)\b)"
    )
    for _ in range(24):
        text = bare.sub(replace, text)
    return text


def _dates(match: re.Match[str]) -> list[str]:
    """Figures alone may have the day or the month first."""
    day, month, year = int(match["day"]), match["month"], match.groupdict().get("year")
    year = int(year or YEAR) % 2000 + 2000
    if month.isdecimal():
        return [f"{year}-{int(month)}-{day}", f"{year}-{day}-{int(month)}"]
    return [f"{year}-{[name[:3].lower() for name in MONTHS].index(month[:3]) + 1}-{day}"]


def _whole(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])")


def _mark(text: str, pattern: str, marks: str, own: Collection[str], read: _Reader) -> str:
    return _whole(pattern).sub(lambda m: marks[not any(key in own for key in read(m))], text)
