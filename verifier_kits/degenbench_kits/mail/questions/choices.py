"""Multiple-choice questions on mbox, Maildir and MIME, each with an answer that is computed."""

import base64
from collections.abc import Callable
from functools import partial
from urllib.parse import quote

from degenbench.kit import Question, Stream
from degenbench_kits.mail.variant import MailVariant

_EACH_KIND = 3
_FLAGS = {
    "D": "a draft",
    "F": "flagged",
    "P": "forwarded",
    "R": "replied to",
    "S": "read",
    "T": "marked for deletion",
}
_MOZILLA_BITS = {0x1: "read", 0x2: "replied to", 0x4: "starred", 0x1000: "forwarded"}


def questions(variant: MailVariant, stream: Stream) -> list[Question]:
    """The same number of each kind that the variant calls for."""
    kinds: list[Callable[[Stream], Question]] = [_maildir_flags, _arrival]
    if "mboxrd" in variant.dialects:
        kinds.append(_unquoting)
    if "mboxcl2" in variant.dialects:
        kinds.append(_content_length)
    if "X-Mozilla-Status" in variant.flag_headers:
        kinds.append(_mozilla_status)
    if variant.encoded_names[1]:
        kinds += [partial(_file_name, rfc) for rfc in (2047, 2231)]
    return stream.shuffled([kind(stream) for kind in kinds * _EACH_KIND])


def _maildir_flags(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        first, second = (_FLAGS[flag] for flag in right[3:])
        return f"How does the name of a Maildir file end if the message is {first} and {second}?"

    pairs = [f":2,{a}{b}" for a in _FLAGS for b in _FLAGS if a < b]
    return Question.among(stream, stream.sample(pairs, 4), prompt)


def _arrival(stream: Stream) -> Question:
    zone = stream.choice((-5, -3, -2, 2, 3, 5))

    def prompt(right: str) -> str:
        clock = f"{int(right[:2]) + zone:02}{right[2:]}:00 {zone:+03}00"
        return f"What time in UTC does the mbox line `From - Mon Jan  1 {clock} 2001` give?"

    minute = stream.between(10, 59)
    options = [f"{hour:02}:{minute}" for hour in stream.sample(range(6, 18), 4)]
    return Question.among(stream, options, prompt)


def _unquoting(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        line = f"{'>' * (int(right) + 1)}From {stream.token(4)}"
        return f"An mboxrd file has the body line `{line}`. How many `>` has the message itself?"

    fewest = stream.between(0, 4)
    return Question.among(stream, [str(fewest + more) for more in range(4)], prompt)


def _content_length(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        lines = stream.between(2, 4)
        return (
            f"In an mboxcl2 file with CRLF line ends, a body has {lines} lines that hold "
            f"{int(right) - 2 * lines} ASCII letters in all. What is its Content-Length?"
        )

    fewest = stream.between(30, 80)
    return Question.among(stream, [str(fewest + 2 * more) for more in range(4)], prompt)


def _mozilla_status(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        states = " and ".join(name for bit, name in _MOZILLA_BITS.items() if bit & int(right, 16))
        return f"Which X-Mozilla-Status says that a message is {states}, and nothing else?"

    pairs = [f"{a | b:04x}" for a in _MOZILLA_BITS for b in _MOZILLA_BITS if a < b]
    return Question.among(stream, stream.sample(pairs, 4), prompt)


def _file_name(rfc: int, stream: Stream) -> Question:
    def prompt(right: str) -> str:
        word = base64.b64encode(right.encode()).decode()
        spelt = f'="=?utf-8?B?{word}?="' if rfc == 2047 else f"*=utf-8''{quote(right)}"
        return f"Which name does the parameter `filename{spelt}` give an attachment?"

    stem = stream.token(3)
    options = [f"{stem}{letter}.pdf" for letter in stream.sample("àäåçèéêñöøùü", 4)]
    return Question.among(stream, options, prompt)
