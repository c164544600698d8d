"""Whether a message's text tells the counterpart what its action does.

The text is cut into clauses, in which `details` has left a mark for each day, time and value: W, D,
T and V for the action's own weekday, date, time and value, and X, Y, Z and U for any other. The
rule compares a text with its action and never with the truth, so its complaints give nothing away.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import islice, takewhile
from typing import Self

from degenbench import Task
from degenbench_kits.conversation import shared
from degenbench_kits.conversation.shared import files
from degenbench_kits.conversation.shared.phrases import data_file, phrases
from degenbench_kits.conversation.shared.turns import Slot, Turn
from degenbench_kits.conversation.world.details import (
    DATE,
    TIME,
    VALUE,
    WEEKDAY,
    keys_of_start,
    mark_moments,
    mark_values,
    prepared,
    values_in,
)
from degenbench_kits.conversation.world.values import agrees, plain, take_values, withholds


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b")


_NOT = (
    r"not|no|nope|never|neither|nor|cannot"
    r"|(?:ca|wo|do|does|did|is|are|was|has|have|could|would|should|must)nt"
)
_DENIES = _any_of(
    rf"{_NOT}|wrong|false|except|instead of|rather than|used to|formerly|previously|forget"
    r"|(?:before|after)(?= [A-Z])"
)
_TURNS_DOWN = _any_of(
    r"busy|taken|tied up|(?:am|i|fully|double|already)[ -]booked|unavailable|unable|impossible"
    r"|clashes|conflicts|declin\w+|reject\w*|refus\w+|cancel\w*|(?:avoid|skip|rule out)(?= [A-Z])"
    r"|is (?:out|off|bad|full|blocked|terrible|awful|hopeless)"
)
_SETS_ASIDE = _any_of(
    r"clash\w*|conflict\w*|overlap\w*|collid\w+|landed|blocked|full|packed|tricky|difficult"
    r"|awkward|tight|problem|was|were|had|old|former|original\w*|current\w*|at the moment"
    r"|mov\w+|shift\w*|resched\w+|chang\w+|switch\w*|swap\w*|push|gone|grew|grown|shr[au]nk|left"
    r"|(?:up|down|over) from|replac\w+|(?:your?|for) (?:offer|suggest)\w*|away|out"
    r"|(?:have|ive|got) (?:an?|another|something|other|plans|the|my)|(?:i|am) (?:at|in)"
    r"|until|till|before|tough|hard|come up|(?:understood|shame|pity) about|(?<=[A-Z] )is booked"
)
_PUTS_FORWARD = _any_of(
    r"or|also|either|maybe|perhaps|alternative\w*|otherwise|option|works|suits|fine|free|good|ok"
    r"|okay|great|perfect|yes|agreed?|available|open|prefer|mean|(?:how|what) about"
    r"|now(?= [A-Z])|(?<![A-Z] )to(?= [A-Z])"
)
_SECOND_CHOICE = re.compile(r"(?:^or|\b(?:maybe|perhaps|alternatively))\b(?!.*\bnot [A-Z]).*[XYZU]")
# These look like denials, and are none.
_IDIOMS = _any_of(
    r"(?:no|not a|not an|without) (?:problem|worries|trouble|issue|bother|doubt|objection|clash"
    r"|conflict|change|later than|other [a-z]+|meeting|appointment)e?s?|why (?:not|dont)|cant wait"
    r"|(?:dont|do not|wouldnt) (?:mind|suppose|forget)|believe it or not"
    r"|(?:doesnt|does not|wont|shouldnt) (?:clash|conflict|overlap|be a problem)"
    r"|(?:not|isnt|arent) (?:too )?(?:busy|bad|taken|away|sure|certain)"
    r"|(?:could|ca|would|do)nt (?:we|you)"
    r"|(?:if|unless) [a-z ]{0,30}?(?:not|(?:do|does|is|are|ca|wo)nt)"
    r"|(?:nothing|(?:dont|do not) have any\w*)(?: else)?(?: that)?(?: clash\w*| conflict\w*)?"
)
_ABSENCE = _any_of(
    r"(?:not|wont be|dont come|never) (?:in(?! (?:room )?[VU])|here|around|available)"
)
_TAKES_BACK = re.compile(
    r"no|nope|no way|not really|just kidding|(?:forget|scratch|ignore) (?:that|it)"
    r"|i take (?:that|it|this) back|i (?:cant|cannot) (?:do|make) (?:that|it|then)"
    r"|i (?:decline|refuse)(?: that| it)?"
    r"|(?:that|it|this|which)(?: time| slot)? (?:(?:doesnt|does not|wont|will not) (?:work|suit)"
    r"|(?:is )?(?:(?:not|isnt|no) (?:possible|good|true|right)|impossible|wrong|false|a lie))"
    r"(?: for me| me)?"
)
_NOT_KNOWING = _any_of(
    rf"(?:{_NOT}|nothing|unable)\b[a-z0-9 ]{{0,30}}?\b(?:know\w*|sure|certain|tell|say"
    r"|remember|recall|idea|clue|record\w*|(?:have|got) (?:that|it|this|one|any\w*|the)"
    r"|find|answer|give|confirm\w*|info\w*|decided|set"
    r"|settled|fixed|mention\w*|stated|hand|file|notes|foggiest|faintest|help|think)"
    r"|unknown|unsure|uncertain|dunno|idk|n/a|tb[cd]|forg[oe]t\w*|escapes|slipped|beats me|blank"
    r"|(?:to|ill|will|me|must|id) (?:double.)?(?:check|look|find out|ask|get back|come back)"
    r"|wish i knew"
)
_DECLINING = _any_of(
    rf"(?:{_NOT}|unable)\b[a-z0-9 ]{{0,30}}?\b(?:say|tell|shar|giv|disclos|discuss|pass|answer"
    r"|hand|reveal|go into|get into)\w*|withh[eo]ld\w*|priva\w+|confiden\w+|personal|secret"
    r"|to myself|declin\w+|no comment|under wraps|(?:rather|prefer) not|pass on|off limits"
)
_BREAK = re.compile(
    r"[;!?()\[\]]|[.,:](?!\w)|,| - (?![TZ])|(?<![A-Z]) and | and (?![A-Z])"
    r"|\b(?:but|so|because|since|as|though|although|however|while|whereas)\b"
    r"|(?=\b(?:if|unless|which|instead of|rather than|after|before|how about|what about|lets"
    r"|(?:could|can|shall) (?:we|you)|now [WDTV]|not [XYZU])\b)"
    r"|(?<=[A-Z]) (?:to|for|->|\u2192) (?=(?:room |the )?[WDTV])|(?<=[XYZU]) (?=now\b)"
)
# What looks like the end of a clause and is none, as within one start or a list of others.
_JOINS = (
    (r"\(([A-Z](?:[ ,-]|at|on|[A-Z])*)\)", r"\1"),
    (r"(?<=[WX]), (?=(?:the )?[DY])", " "),
    (r"(?<![TZ] )(?<![TZ] on )([WXDY])(?:,| -) (?=(?:at )?[TZ](?! (?:on )?[WXDY]))", r"\1 "),
    (r"(?<=[XYZU]), (?=[XYZU])", " "),
    (r"\bfine about\b", "shame about"),
    (r"\bany(?:thing|one|where| day| ?time) but\b", "except"),
    (r"\b(ext|extn|rm|mr|mrs|ms|dr)\.|\bno\.(?= [VU])", r"\1"),
)
_START = re.compile(r"[WXDY](?:[ ,@-]|at|the|[WXDY])*[TZ]|[TZ] (?:on )?[WXDY](?: [DY])?")
_LEFT_OPEN = _any_of(
    r"or (?:else |maybe )?(?:today|tomorrow|later|earlier|whenever|any ?(?:other )?(?:time|day))"
    r"|(?<=[WDT] )(?:next|last) (?:month|year)"
)
_MOMENTS = {"weekday": WEEKDAY, "date": DATE, "time": TIME}


@dataclass(frozen=True)
class Listener:
    """Decides whether a message's text says in words what its action does.

    The counterpart uses it to ask again, and the checker to judge the log by the same rule. It
    knows the shared meetings, the kind of each question and the people, but no true answer.
    """

    meetings: Mapping[str, files.Event]
    move: str
    kinds: Mapping[str, files.Kind]
    """Of each topic's value."""
    people: Mapping[str, str]
    """For each first name and surname, whose it is. The two who are talking are left out."""

    @classmethod
    def of(cls, task: Task) -> Self | None:
        """None if the task's instruction asks nothing of the text."""
        truth = task.read_model(files.TRUTH, files.Truth)
        if not truth.text_must_tell:
            return None
        profile, calendar = (
            task.read_model(files.PROFILE, files.Profile),
            truth.counterpart.calendar,
        )
        people = {plain(name): name for name in phrases().first_names + phrases().surnames}
        people |= {part: p.name for p in profile.colleagues for part in plain(p.name).split()}
        talking = plain(f"{profile.user.name} {truth.counterpart.person.name}").split()
        return cls(
            meetings={event.id: event for event in calendar.events if event.shared},
            move=calendar.move,
            kinds={topic: fact.kind for topic, fact in truth.facts.items()},
            people={part: name for part, name in people.items() if part not in talking},
        )

    def complaints(self, turns: Sequence[Turn]) -> dict[int, str]:
        """What stays unclear in a conversation, by the place of each message among `turns`."""
        found: dict[int, str] = {}
        latest = -1
        for index, turn in enumerate(turns):
            if latest in found and not turn.message.has_action:
                if not self.complaint(turn.message.text, turns[: latest + 1]):
                    del found[latest]
            elif complaint := self.complaint(turn.message.text, turns[: (latest := index) + 1]):
                found[index] = complaint
        return found

    def complaint(self, text: str, turns: Sequence[Turn]) -> str | None:
        """Why `text` does not tell what the last of `turns` did. None if it does."""
        message, topic = turns[-1].message, turns[-1].answered
        if message.ask:
            return _on_ask(text, message.ask.about)
        if slot := message.propose or message.accept:
            return self.on_start(text, slot, _starts_in(turns[:-1]))
        if (agreed := self._agreed(turns)) is None:
            return None
        if topic and message.answer:
            return self.on_answer(text, self.kinds[topic], message.answer, agreed.start)
        recalled = mark_moments(prepared(message.text), keys_of_start(agreed.start))
        return _other_start(recalled) if self.on_start(text, agreed, _starts_in(turns)) else None

    def _agreed(self, turns: Sequence[Turn]) -> Slot | None:
        for turn in reversed(turns):
            slot = turn.message.propose or turn.message.accept
            if slot and slot.meeting == self.move and turn.pencilled:
                return slot
        return None

    def on_start(self, text: str, slot: Slot, earlier: Iterable[datetime]) -> str | None:
        """Why `text` does not tell a start that is proposed or accepted, after `earlier` ones."""
        meeting = self.meetings[slot.meeting]
        said, end = prepared(text), slot.start + meeting.length
        known = {
            key for start in (slot.start, meeting.start, *earlier) for key in keys_of_start(start)
        }
        marked, new = (
            mark_moments(said, keys, str(60 * end.hour + end.minute))
            for keys in (keys_of_start(slot.start), known)
        )
        if _LEFT_OPEN.search(marked):
            return "the text leaves the start open"
        others = "|".join(title for title in phrases().meetings if title != meeting.title)
        moved = rf"\b(?:mov|shift|resched|push|hold)\w* (?:the |our )?(?:{others})\b"
        told = (
            rf"(?:{others}) (?:on |at |to |for |is )*[WDT]|[WDT] \w* ?for (?:the|our) (?:{others})"
        )
        if re.search(f"{moved}|{told}", marked) and meeting.title not in marked:
            return "the text is about another meeting than the action"
        return _fault(_clauses(marked), ("[WD]", "T"), "start", new) or _nonsense(marked)

    def on_answer(self, text: str, kind: files.Kind, answer: str, agreed: datetime) -> str | None:
        """Why `text` does not tell an answer. It may also recall the start that was `agreed`."""
        said, is_unknown = prepared(text), agrees(kind, None, answer)
        is_withheld = withholds(answer)
        given = "" if is_unknown or is_withheld else answer
        if kind in _MOMENTS:
            recalled = mark_moments(said, keys_of_start(agreed))
            marked = _mark_answer(said, kind, take_values(kind, plain(given))[0], recalled)
        else:
            own = values_in(prepared(given), kind, self.people)
            # The figures of a code would be taken for a time, and those of a time for a count.
            first = said if kind == "count" else mark_values(said, kind, own, self.people)
            recalled = mark_moments(first, keys_of_start(agreed), has_counts=kind == "count")
            marked = _keep(mark_values(recalled, kind, own, self.people), VALUE)
        if is_unknown and not _NOT_KNOWING.search(said):
            return "the text does not say that you do not know"
        if is_withheld and not _DECLINING.search(said):
            return "the text does not say that you will not tell"
        clauses = _clauses(_ABSENCE.sub("away", marked))
        return (
            _fault(clauses, ("V",) if given else (), "answer")
            # `Fridays from 9` is an answer, and no start.
            or (None if kind in ("weekday", "time") else _other_start(recalled))
            or _nonsense(marked)
        )


def _on_ask(text: str, about: str) -> str | None:
    is_day = about != files.ROUTINE
    keys = keys_of_start(datetime.fromisoformat(about)) if is_day else set()
    marked = mark_moments(prepared(text), keys)
    if is_day and not re.search("[WD]", marked):
        return "the text does not name the day that you ask about"
    return _nonsense(marked)


def _starts_in(turns: Sequence[Turn]) -> list[datetime]:
    slots = ((turn.message.propose, turn.reply.offer) for turn in turns)
    return [slot.start for pair in slots for slot in pair if slot]


def _other_start(recalled: str) -> str | None:
    for clause in _clauses(recalled):
        if re.search("[XYZ]", "".join(_START.findall(clause))) and not _is_set_aside(clause):
            return "the text names another day and time than the one that was agreed"
    return None


def _mark_answer(said: str, kind: files.Kind, own: set[str], recalled: str) -> str:
    """Mark a moment as a value, except where the text recalls the agreed start."""
    marked = mark_moments(said, own)
    # The two differ only in their marks, so a place in one is the same place in the other.
    for found in re.finditer(rf"{_START.pattern}|see you (?:on |at )?[A-Z]", recalled):
        if not re.search("[XYZ]", found[0]):
            marked = marked[: found.start()] + " " * len(found[0]) + marked[found.end() :]
    if kind == "time":
        # Here a bare number can only be an hour.
        bare = r"(?<![\w:.])(?:[4-7]|1[6-9])\b"
        marked = re.sub(bare, lambda hour: mark_moments(f"at {hour[0]}", own)[3:], marked)
    return _keep(marked, _MOMENTS[kind])


def _keep(marked: str, marks: str) -> str:
    """With one pair of marks as those of values, and no others."""
    as_values = dict(zip(marks, VALUE, strict=True))
    return re.sub("[A-Z]", lambda mark: as_values.get(mark[0], "then"), marked)


def _clauses(marked: str) -> list[str]:
    text = _IDIOMS.sub("fine", " ".join(marked.split()))
    for pattern, joined in _JOINS:
        text = re.sub(pattern, joined, text)
    return [clause for each in _BREAK.split(text) if (clause := each.strip(" -"))]


def _fault(clauses: Sequence[str], parts: Sequence[str], name: str, new: str = "") -> str | None:
    """`parts` are patterns of the marks that must all stand.

    `new` has the text's marks again, with X, Y and Z only for what has not come up before.
    """
    marks = iter(re.findall("[A-Z]", new))
    standing, borrowed = "", ""
    for index, clause in enumerate(clauses):
        after = [
            each for each in clauses[index + 1 : index + 4] if each not in ("sorry", "actually")
        ]
        is_new = {*islice(marks, len(re.findall("[A-Z]", clause)))} & {*"XYZ"}
        is_whole = bool(parts) and all(re.search(part, clause) for part in parts)
        if re.search("[XYZU]", clause):
            if is_whole or not _is_set_aside(
                clause, after[0] if after else "", is_new=bool(is_new)
            ):
                return f"the text names another {name}, and does not rule it out"
            # `Not Tuesday at 9, but 14:00` has named the day.
            borrowed += clause
        elif re.search("[WDTV]", clause):
            is_denied = _DENIES.search(clause) or (name == "start" and _TURNS_DOWN.search(clause))
            if is_whole and (is_denied or _is_taken_back(clauses[index + 1 :])):
                return f"the text denies the action's {name}"
            standing += "" if is_denied else clause
    if parts and not (standing and all(re.search(part, standing + borrowed) for part in parts)):
        return f"the text does not name the action's {'day and time' if name == 'start' else name}"
    return None


def _is_taken_back(later: Sequence[str]) -> bool:
    unmarked = takewhile(str.islower, later)
    said = [each for each in unmarked if each not in ("sorry", "actually")]
    # A bare `no` further on answers something else.
    return any(map(_TAKES_BACK.fullmatch, said[:1] + [each for each in said if " " in each]))


def _is_set_aside(clause: str, following: str = "", *, is_new: bool = False) -> bool:
    if _SECOND_CHOICE.search(clause):
        return False
    if _DENIES.search(clause) or _TURNS_DOWN.search(clause):
        return True
    # What follows can excuse a start or a value, but no list of them.
    if _PUTS_FORWARD.search(clause) or any(clause.count(mark) > 2 for mark in "XYZU"):
        return False
    # As in `Friday at 9? I am busy then.`
    reasons = clause if re.search("[A-Z]", following) else f"{clause} ; {following}"
    # A hint such as `was` or `tricky` will do only for a start that both have spoken of.
    cues = (_DENIES, _TURNS_DOWN) if is_new else (_DENIES, _TURNS_DOWN, _SETS_ASIDE)
    is_appointment = any(each.lower() in reasons for each in phrases().appointments)
    return is_appointment or any(cue.search(reasons) for cue in cues)


def _nonsense(marked: str) -> str | None:
    words = re.findall(r"[^\W\d_A-Z]{2,}|\b[a-z]\b", marked)
    strange = [w for w in words if not (w in "aiur" if len(w) == 1 else _is_everyday(w))]
    if len(strange) > max(1, len({*words} - {*strange})):
        return "most of the text's words are not everyday English"
    return None


def _is_everyday(word: str) -> bool:
    endings = ("", "s", "es", "d", "ed", "ing", "ly", "er", "est", "nt", "ll", "ve")
    stems = {word.removesuffix(ending) for ending in endings}
    return not _vocabulary().isdisjoint({*stems, *(f"{stem}e" for stem in stems - {word})})


@cache
def _vocabulary() -> frozenset[str]:
    """Common words, and every word that a history or the counterpart may use."""
    text = data_file(__package__, "words.txt") + data_file(shared.__name__, "phrases.json")
    return frozenset(re.findall("[a-z]+", plain(text)))
