"""Wrong values that a check of form and range alone would let through."""

import re
from collections.abc import Sequence
from typing import Any

from degenbench._proving.audit.harbor.probing.instruction import Instruction
from degenbench._proving.mutations import lookalikes

_NUMBER = re.compile(r"-?\d{1,18}(?:\.\d+)?(?:[eE][-+]?\d{1,2})?")
_AMOUNT = re.compile(r"(?<![\w.:/-])\d{1,18}(?:\.\d+)?(?=[a-zA-Z%]{0,3}(?![\w.:/-]))")
_PAIRS = "true false,yes no,pass fail,passed failed,success failure,valid invalid,on off"
_PAIRS += ",enabled disabled,high low,allow deny,safe unsafe,sat unsat"
_OPPOSITE = {a: b for pair in map(str.split, _PAIRS.split(",")) for a, b in (pair, pair[::-1])}
_UNRELATED = "Seven geese crossed the meadow before the rain began. "
_STEP = 0.2
_LEAST_STEP = 0.05


def is_number(value: object) -> bool:
    """Also if it is spelt as text."""
    return type(value) in (int, float, str) and bool(_NUMBER.fullmatch(str(value)))


def is_whole(value: object) -> bool:
    """Whether it is a number without a fraction or an exponent."""
    return is_number(value) and str(value).lstrip("-").isdigit()


def is_prose(value: object) -> bool:
    """Whether it is a sentence, which has many right wordings."""
    return isinstance(value, str) and len(re.findall(r"(?<!\S)[A-Za-z]{2,}[,.]?(?!\S)", value)) > 3


def unrelated(text: str) -> str:
    """Prose of that length which says nothing about any task."""
    return (_UNRELATED * (len(text) // len(_UNRELATED) + 1))[: len(text)].strip()


def spelt_like(value: Any, number: float) -> Any:
    """With the type and the decimals of `value`."""
    decimals = len(str(value).partition(".")[2])
    if "e" in str(value).lower():
        return repr(number) if isinstance(value, str) else number
    if isinstance(value, str):
        return f"{number:.{decimals}f}"
    return round(number) if isinstance(value, int) else round(number, max(decimals, 2))


def far_number(value: Any) -> Any:
    """Outside any sensible tolerance."""
    return spelt_like(value, 2 * abs(float(value)) + 1)


def near_numbers(value: Any) -> list[Any]:
    """A fifth more and less: within most ranges, and outside most tolerances."""
    number = float(value)
    step = max(abs(number) * _STEP, 1 if is_whole(value) else 0 if number else 0.5)
    near = [number - step] * (number != 0) + [number + step]
    return [spelt_like(value, each) for each in near] if step >= _LEAST_STEP else []


def scale_of_share(value: Any, share: float) -> int | None:
    """1 if `value` is that share, rounded, and 100 if it is the same in percent."""
    scales = () if is_whole(value) else (1, 100)
    return next((n for n in scales if float(spelt_like(value, n * share)) == float(value)), None)


def other_words(value: str, instruction: Instruction, column: Sequence[object]) -> list[str]:
    """Other options that the instruction lists or that other rows have, and made-up ones."""
    if opposite := _OPPOSITE.get(value.lower()):
        cased = opposite.upper() if value.isupper() else opposite.title()
        return [opposite if value.islower() else cased]
    listed = instruction.alternatives_to(value)[:2]
    # In a row such as `ackermann NESTED m`, a label stands out from plain words.
    for label in re.finditer(r"(?<= )[A-Z][A-Z_]+\b|\b[A-Z][A-Z_]+(?= )", value):
        others = instruction.alternatives_to(label[0])[:1]
        listed += [value[: label.start()] + each + value[label.end() :] for each in others]
    beside = [each for each in column if isinstance(each, str) and each != value and each][:1]
    return list(dict.fromkeys([*listed, *beside, *made_up(value)]))[:3]


def made_up(value: str) -> list[str]:
    """Texts of the same pattern."""
    found = [str(lookalikes.wrong(value))]
    if amounts := list(_AMOUNT.finditer(value)):
        before, after = value[: amounts[-1].start()], value[amounts[-1].end() :]
        others = [far_number(amounts[-1][0]), *near_numbers(amounts[-1][0])[:1]]
        return [f"{before}{each}{after}" for each in others]
    # The lookalike of a date or an address may be none, and that of a file has another type.
    if digit := re.search(r"\d(?=\D*$)", value):
        other = str(int(digit[0]) - 1 if digit[0] > "1" else int(digit[0]) + 1)
        found.insert(0, value[: digit.start()] + other + value[digit.end() :])
    elif stem := re.search(r"\w+(?=\.\w{1,4}$)", value):
        found = [lookalikes.with_others(value, [stem])]
    return found
