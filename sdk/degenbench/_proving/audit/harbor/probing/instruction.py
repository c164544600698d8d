"""What an instruction asks for and what it leaves free, as far as its words show.

These are rules of thumb for English. They set a finding's severity, and which values are tried.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from degenbench._proving.audit.harbor.probing.probe import Severity


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![a-z])(?:{words})(?![a-z])")


_OPTIONAL = _any_of(
    "optional(ly)?|your (own )?choice|up to you|arbitrary|free[- ]?(form|text)|ignored|"
    "not (be )?(checked|graded|scored|verified|required|judged)|if you (like|wish|want)|"
    "any (value|string|name|text|number|integer)|informational|you (may|can) (also )?(use|write)"
)
_LOOSE = _any_of(
    "at (least|most)|or (more|less|higher|lower|greater|better)|no (more|less|fewer) than|"
    "approximate(ly)?|roughly|estimated?|recommend(ed|ation)?s?|suggest(ed|ion)?s?|reasonable|"
    "appropriate|suitable|sufficient|any"
)
_MANY_ANSWERS = _any_of(
    r"any (\w+ )?(valid|correct|feasible|such)|(multiple|several|many) (valid|correct)|not unique"
)
_TOLERANCE = re.compile(r"(?i)toleran|within \W?\d|±|\+/-|margin of|relative error")
_ORDERED = _any_of(
    r"sort(ed)?|(a|de)scending|alphabetical(ly)?|chronological(ly)?|lexicographic\w*|ranked|"
    r"ordered by|in (the )?(same |original |input |execution )?order"
)
_UNORDERED = _any_of(
    "any order|order (does not|doesn't) matter|order is (not|irrelevant|free)|unordered|"
    "regardless of order|no particular order|need not be sorted"
)
_EXACT = _any_of(
    r"bytes?|byte-\w+|canonical\w*|indent\w*|newlines?|line (end|break)\w*|white ?space|"
    "sorted keys|key order|exact(ly)?|identical|verbatim|sha-?256|checksum|hash"
)
_EXAMPLE = _any_of(r"examples?|e\.g|for instance|samples?|like|format\w*|structure|schema")
_FREE_NAME = _any_of(
    "comments?|notes?|remarks?|author|generated|created_?at|elapsed|confidence|seed|"
    "explanation|rationale|justification|description|details?"
)
_FENCED = re.compile(r"^([ \t]*)```(\w*)[ \t]*\n(.*?)^[ \t]*```", re.MULTILINE | re.DOTALL)
_WORD = r"\w(?:[\w.+-]*\w)?"
_QUOTED = rf"""["'`*]*{_WORD}["'`*]*"""
_CHOICE = re.compile(rf"{_QUOTED}(?:(?:,? or |, ?| ?[|/] ?){_QUOTED})+")
_BULLET = re.compile(rf"""(?m)^[ \t]*[-*] ["'`*]*({_WORD})["'`*]*(?:$|:| -).*\n?""")
_BULLETS = re.compile(r"(?m)(?:^[ \t]*[-*] .*\n?)+")


@dataclass(frozen=True)
class Instruction:
    """A task's instruction."""

    text: str

    def names_file(self, path: str) -> bool:
        """Whether it has the file's path or an end of it, which is more than a plain word."""
        name = PurePosixPath(path).name
        if name not in self.text:
            return False
        pattern = rf"(?<![\w./$~-])([\w./$~-]*/)?{re.escape(name)}(?![\w-]|\.\w)"
        for folder in re.findall(pattern, self.text):
            # A variable or a home folder may stand for anything.
            known = re.sub(r"^(\$\w+|~|\.+)/", "", folder)
            is_telling = folder or not name.isalpha() or f"`{name}`" in self.text
            if is_telling and path.endswith(f"/{known.lstrip('/')}{name}"):
                return True
        return False

    def names_folder_of(self, path: str) -> str | None:
        """The nearest folder above `path` that it names, short of the topmost."""
        folders = map(str, PurePosixPath(path).parents[:-2])
        pattern = r"(?<![\w/]){}/?(?![\w/-])"
        return next(
            (f for f in folders if re.search(pattern.format(re.escape(f)), self.text)), None
        )

    def names(self, word: str) -> bool:
        """Whether it has this word."""
        return bool(self._lines_with(word))

    def weight_of_file(self, path: str) -> Severity:
        """How grave it is at most if the file goes unchecked."""
        if not self.names_file(path):
            return "medium"
        lines = self._lines_with(PurePosixPath(path).name)
        return "note" if all(map(_OPTIONAL.search, lines)) else "high"

    def weight_of_field(self, keys: list[str]) -> Severity:
        """The same for a value below these keys, of which it names one at least."""
        key = next((each for each in reversed(keys) if self.names(each)), None)
        lines = [self._after(key, line) for line in self._lines_with(key)] if key else []
        if key is None or any(map(_OPTIONAL.search, lines)) or _FREE_NAME.search(keys[-1]):
            return "note"
        is_loose = _LOOSE.search(key) or any(map(_LOOSE.search, lines))
        return "medium" if is_loose or self.has_many_answers else "high"

    @cached_property
    def has_many_answers(self) -> bool:
        """Whether it says that more than one answer is right."""
        return bool(_MANY_ANSWERS.search(self.text))

    @cached_property
    def has_tolerance(self) -> bool:
        """Whether it allows numbers to be somewhat off."""
        return bool(_TOLERANCE.search(self.text))

    @cached_property
    def wants_exact_bytes(self) -> bool:
        """Whether it may be asking for one spelling of the answer."""
        return bool(_EXACT.search(self.text))

    def states_order(self, words: list[str] | None) -> bool:
        """Whether a line with one of these words, or without them any line, asks for an order."""
        lines = self.text.splitlines()
        if words is not None:
            lines = [line for word in words for line in self._lines_with(word)]
        return not _UNORDERED.search(self.text) and any(map(_ORDERED.search, lines))

    def alternatives_to(self, value: str) -> list[str]:
        """The other members of a choice that it lists, as in `low, medium or high` or bullets."""
        choices = [re.findall(_WORD, choice) for choice in _CHOICE.findall(self.text)]
        choices += [_BULLET.findall(each) for each in _BULLETS.findall(self.text)]
        options = next((each for each in choices if value in each), [])
        return [each for each in options if each not in (value, "or")]

    def examples(self) -> list[str]:
        """The blocks and JSON objects that it introduces as examples."""
        blocks = [(found.start(), _dedented(found)) for found in _FENCED.finditer(self.text)]
        prose = _FENCED.sub(lambda found: " " * len(found[0]), self.text)
        plain = re.finditer(r"(?m)(?<=:\n)\n?((?:^.*\S.*\n?)+)", prose)
        blocks += [(found.start(), found[1]) for found in plain]
        return [body for at, body in blocks if _EXAMPLE.search(self.text[max(0, at - 120) : at])]

    def _lines_with(self, word: str) -> list[str]:
        spelt = "[ _]".join(map(re.escape, re.split("[ _]", word)))
        pattern = re.compile(rf"(?i)(?<![\w.-]){spelt}(?![\w-]|\.\w)")
        return [line for line in self.text.splitlines() if word and pattern.search(line)]

    @staticmethod
    def _after(key: str, line: str) -> str:
        """A paragraph on one line may speak of many things, so only the key's sentences count."""
        sentences = re.split(r"(?<=[a-z)`]{2}\.) +(?=[A-Z`])", line)
        return " ".join(each for each in sentences if key.lower() in each.lower()) or line


def _dedented(block: re.Match[str]) -> str:
    return "".join(line.removeprefix(block[1]) for line in block[3].splitlines(keepends=True))
