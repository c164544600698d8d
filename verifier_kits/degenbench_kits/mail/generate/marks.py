"""The marks that mail stores put in headers, and the rules that make Maildir flags of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from degenbench.kit import Stream
from degenbench_kits.mail.shared.files import GMAIL, MOZILLA, FlagHeader, Merge, Rule
from degenbench_kits.mail.variant import HOUSE_RULES

Marks = Mapping[str, Sequence[str]]

_POSSIBLE = {
    "Status": ("R", "O"),
    "X-Status": ("A", "F", "T", "D"),
    MOZILLA: ("0001", "0002", "0004", "0008", "0010", "1000"),
    GMAIL: ("Important", "Unread", "Starred", "Draft", "Trash", "Unread later", "Not Starred"),
}
_USUAL = {
    "Status": {"R": "S"},
    "X-Status": {"A": "R", "F": "F", "T": "D", "D": "T"},
    MOZILLA: {"0001": "S", "0002": "R", "0004": "F", "0008": "T", "1000": "P"},
    GMAIL: {"Unread": "S", "Starred": "F", "Draft": "D", "Trash": "T"},
}
# With two labels before it, the next stands on a folded line.
_FIRST_LINE = ("Category Updates", "Archived")
IN_EVERY_HEADER: Marks = {
    "Status": ["R"],
    "X-Status": ["A"],
    MOZILLA: ["0001"],
    GMAIL: [*_FIRST_LINE, "Opened"],
}


def headers_of(style: FlagHeader) -> tuple[str, ...]:
    """The headers that one kind of mail store writes."""
    return ("Status", "X-Status") if style == "Status" else (style,)


def draw_rules(styles: Iterable[FlagHeader], departures: int, stream: Stream) -> tuple[Rule, ...]:
    """The usual mapping for these stores, with some house rules."""
    table = {header: dict(_USUAL[header]) for style in styles for header in headers_of(style)}
    possible = [rule for rule in HOUSE_RULES if rule[0] in table]
    for header, mark, flag in stream.sample(possible, min(departures, len(possible))):
        table[header][mark] = flag
    return tuple(
        Rule(header=header, when="lacks" if mark == "Unread" else "has", mark=mark, flag=flag)
        for header, flags in table.items()
        for mark, flag in flags.items()
        if flag
    )


def draw_marks(style: FlagHeader, stream: Stream) -> Marks:
    """Now and then a message has no such header at all."""
    if stream.chance(0.1):
        return {}
    marks = {
        header: [mark for mark in _POSSIBLE[header] if stream.chance(0.35)]
        for header in headers_of(style)
    }
    if GMAIL in marks:
        marks[GMAIL] = stream.shuffled([*marks[GMAIL], "Category Updates"])
    return {header: found for header, found in marks.items() if found or header == MOZILLA}


def samples(style: FlagHeader) -> Iterator[Marks]:
    """No mark, each mark alone, and all at once."""
    yield {}
    for header in headers_of(style):
        before = _FIRST_LINE if header == GMAIL else ()
        yield from ({header: [*before, mark]} for mark in _POSSIBLE[header])
    yield {header: _POSSIBLE[header] for header in headers_of(style)}


def flags_of(
    copies: Sequence[Marks], rules: Iterable[Rule], merge: Mapping[str, Merge] | None = None
) -> str:
    """The flags of a message that is stored with each of these sets of marks."""
    each: list[set[str]] = [set() for _ in copies]
    for rule in rules:
        for flags, marks in zip(each, copies, strict=True):
            if rule.header in marks and (rule.mark in marks[rule.header]) == (rule.when == "has"):
                flags.add(rule.flag)
    some = set().union(*each)
    merged = {"any": some, "all": some.intersection(*each), "first": each[0], "last": each[-1]}
    merge = merge or {"T": "all"}
    return "".join(sorted(flag for flag in some if flag in merged[merge.get(flag, "any")]))


def header_lines(marks: Marks) -> str:
    """Spell marks as their store does. Long lists of labels are folded."""
    lines = []
    for header, found in marks.items():
        if header == MOZILLA:
            lines.append(f"{header}: {sum(int(bit, 16) for bit in found):04x}\n")
            lines.append(f"{header}2: 00000000\n")
        elif header == GMAIL:
            rows = (",".join(found[start : start + 2]) for start in range(0, len(found), 2))
            lines.append(f"{header}: " + ",\n ".join(rows) + "\n")
        else:
            lines.append(f"{header}: {''.join(found)}\n")
    return "".join(lines)
