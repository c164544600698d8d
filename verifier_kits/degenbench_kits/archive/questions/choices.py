"""Multiple-choice questions on archives and their names, each with an answer that is computed."""

import posixpath
import stat
import unicodedata
from collections.abc import Callable
from functools import partial
from itertools import permutations

from degenbench.kit import Question, Stream
from degenbench_kits.archive.variant import ArchiveVariant, Encoding

_EACH_KIND = 4
_SIGNATURES = {
    "gzip": b"\x1f\x8b\x08",
    "bzip2": b"BZh",
    "xz": b"\xfd7z",
    "zstd": b"\x28\xb5\x2f",
    "ZIP": b"PK\x03",
    "7z": b"7z\xbc",
    "ASCII cpio": b"070",
}
_LETTERS = {
    "cp437": "äöüéèêàçñåæ",
    "cp866": "бгджзилпфцчшщэюя",
    "cp932": "あいうえおかきくけこ",
    "gbk": "山水日月河流人口大小",
}


def questions(variant: ArchiveVariant, stream: Stream) -> list[Question]:
    """The same number of each kind that the variant calls for."""
    kinds: list[Callable[[Stream], Question]] = [_mode]
    if variant.stated[1] or variant.provable[1]:
        kinds.append(partial(_legacy_letter, variant.encodings))
    if variant.decomposed[1]:
        kinds.append(_decomposed_length)
    if variant.escapes[1]:
        kinds.append(_way_out)
    marks = [_signature(name, stream) for name in stream.sample(_SIGNATURES, _EACH_KIND)]
    return stream.shuffled([*marks, *(kind(stream) for kind in kinds for _ in range(_EACH_KIND))])


def _signature(name: str, stream: Stream) -> Question:
    others = stream.sample([other for other in _SIGNATURES if other != name], 3)
    right, *wrong = (_SIGNATURES[each].hex(" ") for each in (name, *others))
    return Question(f"With which bytes, in hexadecimal, does {name} data begin?", right, wrong)


def _mode(stream: Stream) -> Question:
    right, *wrong = stream.sample(range(0o400, 0o1000), 4)
    prompt = f"`tar -tv` shows a member as {stat.filemode(stat.S_IFREG | right)}. What is its mode?"
    return Question(prompt, f"{right:o}", [f"{mode:o}" for mode in wrong])


def _legacy_letter(encodings: tuple[Encoding, ...], stream: Stream) -> Question:
    encoding = stream.choice(encodings)
    right, *wrong = stream.sample(_LETTERS[encoding], 4)
    stored = right.encode(encoding).hex(" ")
    prompt = f"A name in {encoding.upper()} holds {stored} (hexadecimal). Which character is that?"
    return Question(prompt, right, wrong)


def _decomposed_length(stream: Stream) -> Question:
    word = "".join(stream.choice("aeioumnrs" + _LETTERS["cp437"]) for _ in range(9)) + "é"
    size = len(unicodedata.normalize("NFD", word).encode())
    fewest = size - stream.between(0, 3)
    prompt = f"How many bytes of UTF-8 does the name {word} take once it is decomposed (NFD)?"
    return Question.of(prompt, str(size), map(str, range(fewest, fewest + 4)))


def _way_out(stream: Stream) -> Question:
    """All four paths have the same steps, so only their order tells."""
    steps = [*stream.sample(("raw", "old", "tmp", "src", "doc"), 3), "..", ".."]
    paths = {"/".join([*order, "a.txt"]) for order in permutations(steps) if order[0] != ".."}
    leaving = sorted(path for path in paths if posixpath.normpath(path).startswith(".."))
    staying = sorted(paths.difference(leaving))
    # An early `..` sorts first, so the right option's place in sorted order is drawn beforehand.
    place = stream.between(0, 3)
    while True:
        right, wrong = stream.choice(leaving), stream.sample(staying, 3)
        if sum(other < right for other in wrong) == place:
            break
    prompt = (
        "An extractor joins each member's path to the folder `out` without a check, and no links "
        "are involved. Which of these members lands outside `out`?"
    )
    return Question(prompt, right, wrong)
