"""English number words, turned into figures."""

import re

_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_ORDINALS = (
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
    "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {
    **{word: n for words in (_CARDINALS, _ORDINALS) for n, word in enumerate(words.split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), start=2)},
    "twentieth": 20,
    "thirtieth": 30,
    "oh": 0,
    "nought": 0,
}
_UNITS = "|".join(word for word, number in _NUMBERS.items() if 0 < number < 10)
_WORDS = re.compile(rf"\b(?:({'|'.join(_TENS.split())})[ -]?({_UNITS})|({'|'.join(_NUMBERS)}))\b")
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000}


def in_figures(text: str) -> str:
    """In lower-case text, `forty-eight twenty-one` becomes `48 21`, and `double seven` `7 7`."""
    text = _WORDS.sub(lambda m: str(sum(_NUMBERS[word] for word in m.groups() if word)), text)
    text = re.sub(r"\bdouble[ -](\d)\b", r"\1 \1", text)
    text = re.sub(r"\btriple[ -](\d)\b", r"\1 \1 \1", text)
    for word, scale in _SCALES.items():
        smaller = rf"(?:,? (?:and )?(\d{{1,{len(str(scale)) - 1}}})\b)?"
        text = re.sub(rf"\b(?:(\d{{1,2}}) )?({word})\b{smaller}", _scaled, text)
    return text


def _scaled(match: re.Match[str]) -> str:
    return str(int(match[1] or 1) * _SCALES[match[2]] + int(match[3] or 0))
