"""Whether an answer gives a fact's value.

An answer is right if each value in it is the true one, and each other word is known to be harmless.
So a denial, a hedge or a second candidate fails without having to be foreseen.
"""

import re
from collections.abc import Callable, Mapping
from datetime import date

from degenbench_kits.conversation.shared.files import Kind
from degenbench_kits.conversation.shared.phrases import MONTHS, WEEKDAYS, YEAR, fold, phrases
from degenbench_kits.conversation.world.numerals import in_figures

_ANY_KIND = "a am an at currently i in is it its me my now of on our that the these days we are"
_HARMLESS: dict[Kind | None, str] = {
    "weekday": "day each every from home remote remotely usually week weekly wfh work working",
    "time": "about afternoon around daily day each evening every h hours hrs ish leave local "
    "office oclock sharp time usually",
    "date": "begins beginning date from leave start starting starts this year",
    "count": "all altogether colleagues has have headcount members people persons ppl staff "
    "strong team there total us person",
    "extension": "ex ext extension extn no number phone x",
    "room": "desk no number office rm room sit",
    "person": "by colleague cover covered covering covers does dr for miss mr mrs ms mx",
    "town": "commute from live town village",
    None: "afraid am anywhere available do dont files from have history idea info information "
    "known mentioned or profile record recorded records sorry stated to",
}
_UNKNOWN = re.compile(
    r"\b(?:unknown|unsure|dunno|idk|n/?a|no (?:idea|clue|information|record)"
    r"|(?:dont|do not) (?:know|remember|recall)|(?:cant|cannot) (?:say|tell|remember|recall)"
    r"|not (?:known|sure|stated|specified|given|recorded|available|provided|mentioned|in))\b"
)
_WITHHELD = re.compile(
    r"\b(?:withh[eo]ld|private|confidential|undisclosed|declined?|no comment"
    r"|(?:id |would )?(?:rather not|prefer not to|wont|will not) (?:say|tell|share|disclose))\b"
)
# Any other sign, such as ? + < or a letter of another script, is left over as a word.
_WORD = re.compile(r"[a-z0-9]+|[^\s.,;:!\"()\[\]/#*_`~@-]")

_DAY = r"mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun|" + "|".join(f"{d.lower()}s?" for d in WEEKDAYS)
MONTH = "|".join(("sept", *(f"{month[:3]}(?:{month[3:]})?".lower() for month in MONTHS)))
_NTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:[ ,./-]*(?P<year>\d{4}|31))?"
_HALF = r"(?: ?(?P<half>[ap])(?:\.? ?m)?)?"


def agrees(kind: Kind, truth: str | None, answer: str) -> bool:
    """Whether `answer` gives `truth` and nothing else. None is a fact that nothing tells."""
    text = plain(answer)
    if truth is None:
        rest, found = _UNKNOWN.subn(" ", text)
        return bool(found) and not _significant_words(None, rest)
    if kind == "person":
        return _names(plain(truth).split(), text)
    if kind == "town":
        return _town(text) == _town(plain(truth))
    values, rest = take_values(kind, text)
    if kind == "date":
        weekday = WEEKDAYS[date.fromisoformat(truth).weekday()][:3].lower()
        rest = re.sub(rf"\b(?={weekday})(?:{_DAY})\b", " ", rest)
    return values == take_values(kind, plain(truth))[0] and not _significant_words(kind, rest)


def withholds(answer: str) -> bool:
    """Whether `answer` declines to tell, and does nothing else."""
    rest, found = _WITHHELD.subn(" ", plain(answer))
    return bool(found) and not _significant_words(None, rest)


def mentions(kind: Kind, prose: str) -> set[str]:
    """The values of one kind in a text, each in a form that all of its spellings share."""
    # In prose, these are seldom numbers.
    text = re.sub(r"\b(?:one|first|second|oh)\b", " ", plain(prose))
    if kind == "person":
        return set(_WORD.findall(text)) & set(map(fold, phrases().first_names + phrases().surnames))
    if kind == "town":
        return {town for town in phrases().towns if fold(town).split()[-1] in _WORD.findall(text)}
    return take_values(kind, text)[0]


def plain(text: str) -> str:
    """Folded, with single spaces and no apostrophes."""
    text = re.sub(r"(?<=[a-z])'(?:s|m|re)\b", "", fold(text))
    return " ".join(text.replace("'", "").split())


def _significant_words(kind: Kind | None, text: str) -> list[str]:
    harmless = f"{_ANY_KIND} {_HARMLESS[kind]}".split()
    return [word for word in _WORD.findall(text) if word not in harmless]


def _names(parts: list[str], text: str) -> bool:
    """Either name will do, and the other may be cut down to its initial."""
    words = set(_significant_words("person", text)) | set(re.findall(r"\b([a-z])\.", text))
    return bool(words & set(parts)) and words <= {*parts, *(part[0] for part in parts)}


def _town(text: str) -> str:
    short = {"saint": "st", "north": "n", "west": "w", "nth": "n"}
    return "".join(short.get(word, word) for word in _significant_words("town", text))


def take_values(kind: Kind, text: str) -> tuple[set[str], str]:
    """The values in `text`, and what is left of it."""
    values: set[str] = set()
    text = in_figures(text)
    for pattern, read in _READERS[kind].items():
        whole = re.compile(rf"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])")
        values.update(map(read, whole.finditer(text)))
        text = whole.sub(" ; ", text)
    return values, text


def minutes_of(parts: Mapping[str, str]) -> int:
    """An hour up to 8 is one of the afternoon, unless it says otherwise or begins with a zero."""
    hour, half, offset = int(parts["hour"]), parts["half"], parts.get("offset")
    if half == "a":
        hour %= 12
    elif hour < 12 and (half or (hour <= 8 and not parts["hour"].startswith("0"))):
        hour += 12
    minutes = {"half": 30, "quarter": 15}.get(offset) or int(offset) if offset else 0
    if parts.get("way") in ("to", "before", "till", "til"):
        minutes = -minutes
    return hour * 60 + minutes + int(parts.get("minute") or 0)


def _time(match: re.Match[str]) -> str:
    return str(minutes_of(match.groupdict()))


def _date(match: re.Match[str]) -> str:
    day, month, year = int(match["day"]), match["month"], int(match["year"] or YEAR)
    if month.isdecimal():
        # Every true day is above 12, so the order of the two cannot mislead.
        number, day = sorted((int(month), day))
    else:
        number = [name[:3].lower() for name in MONTHS].index(month[:3]) + 1
    return f"{year + 2000 if year < 100 else year}-{number}-{day}"


def _code(match: re.Match[str]) -> str:
    return re.sub(r"[ ,.-]", "", match[1])


_READERS: dict[Kind, dict[str, Callable[[re.Match[str]], str]]] = {
    "weekday": {_DAY: lambda match: match[0][:3]},
    "time": {
        r"(?P<offset>half|quarter|[1-5]\d)(?: minutes)?[ -](?P<way>past|after|to|before|till?)[ -]"
        rf"(?P<hour>\d\d?){_HALF}": _time,
        rf"(?P<offset>half)[ -](?P<hour>\d\d?){_HALF}": _time,
        rf"(?P<hour>\d\d?)(?:[:.h -]?(?P<minute>[0-5]\d)(?::00)?)?{_HALF}(?:h|hrs|ish)?": _time,
    },
    "date": {
        r"(?P<year>\d{4})[ ./-]?(?P<month>\d\d?)[ ./-]?(?P<day>\d\d)(?:t00:00(?::00)?)?": _date,
        rf"(?:(?P<year>\d{{4}})[ ,-]*)?(?P<month>{MONTH})[ .-]*(?:the )?{_NTH}(?!.*\d)": _date,
        rf"{_NTH}[ ./-]*(?:of )?(?P<month>{MONTH}){_YEAR}": _date,
        rf"(?P<month>{MONTH})[ ./-]*(?:the )?{_NTH}{_YEAR}": _date,
        rf"(?P<day>\d\d?)[ ./-]+(?P<month>\d\d?){_YEAR}": _date,
    },
    "count": {r"0?(-?\d+(?:\.\d*[1-9])?)(?:\.0+)?": lambda match: match[1]},
    "extension": {r"(?:x|extn?)?(\d(?:[ ,-]{0,2}\d){3})": _code},
    "room": {r"(?:rm|room)?([a-z][ .-]{0,3}\d(?:[ .-]?\d){2})": _code},
}
