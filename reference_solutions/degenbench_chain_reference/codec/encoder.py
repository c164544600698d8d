"""The C source of an encoder for recognised revisions."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from string import Template

from degenbench_chain_reference.codec.recognise import SUMS, VARINTS, Member, Rules

_AS_GUESSED = (
    *("is_big", "more", "sign", "escape", "is_counted", "has_flags", "trend_flag", "has_table"),
    *("shares", "has_tags", "code_is_high", "group_bytes", "sum_constant", "first_sum"),
)
_KINDS = ("literal", "run", "copy")


def encoder_source(members: Sequence[Member], revisions: Mapping[int, Rules]) -> str:
    """It defines `encode`. Its other names start with `en_`, to keep clear of any decoder's."""
    *numbers, name = members
    template = resources.files(__package__).joinpath("encoder.c").read_text(encoding="utf-8")
    return Template(template).substitute(
        numbers=len(numbers),
        name_at=name.offset,
        name_bytes=name.width,
        members=", ".join(map(_list, numbers)),
        revisions=",\n    ".join(
            f"[{number}] = {{{_row(rules, len(numbers))}}}" for number, rules in revisions.items()
        ),
    )


def _row(rules: Rules, numbers: int) -> str:
    codes = {rules.get(f"code {code}"): code for code in range(4)}
    fields = [rules[key] for place in range(8) if (key := f"field {place}") in rules]
    cells = {
        **{name: int(rules.get(name, 0)) for name in _AS_GUESSED},
        "start": _list(rules["start"]),
        "varints": VARINTS.index(rules["varints"]),
        "sum": SUMS.index(rules.get("sum", "")),
        "has_masks": int(rules["mask_flip"] is not None),
        "mask_flip": rules["mask_flip"] or 0,
        "field_count": len(fields),
        "fields": _list(fields),
        "codes": _list(codes.get(kind, 0) for kind in _KINDS),
        "least": _list(rules.get(f"least {kind}", 0) for kind in _KINDS),
        "is_difference": _list(rules.get(f"difference {n}", 0) for n in range(numbers)),
        "shifts": _list(rules.get(f"shift {n}", 0) for n in range(numbers)),
    }
    return ", ".join(f".{name} = {value}" for name, value in cells.items())


def _list(values: Iterable[int]) -> str:
    return "{" + ", ".join(f"{value:d}" for value in values) + "}"
