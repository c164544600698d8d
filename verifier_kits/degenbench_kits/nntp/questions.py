"""Knowledge questions on NNTP, each with an answer that is computed."""

import base64
from collections.abc import Callable

from degenbench.kit import Question, Stream
from degenbench_kits.nntp.variant import NntpVariant

_EACH_KIND = 4
_REPLIES = {
    "220": "the whole article follows",
    "221": "only the article's headers follow",
    "222": "only the article's body follows",
    "223": "the article exists, and nothing follows",
    "411": "there is no such newsgroup",
    "412": "no newsgroup has been selected",
    "423": "there is no article with that number",
    "430": "there is no article with that Message-ID",
    "480": "the client must authenticate first",
    "500": "the command is unknown",
    "501": "the command has a syntax error",
}


def questions(variant: NntpVariant, stream: Stream) -> list[Question]:
    """The same number of each kind that the variant calls for."""
    kinds: list[Callable[[Stream], Question]] = [_base64, _tar_size]
    if variant.dotted[1]:
        kinds += [_unstuffing, _quoted_printable]
    replies = [_reply(code, stream) for code in stream.sample(_REPLIES, _EACH_KIND)]
    return stream.shuffled([*replies, *(kind(stream) for kind in kinds for _ in range(_EACH_KIND))])


def _among(stream: Stream, options: list[str], prompt: Callable[[str], str]) -> Question:
    """The right option is drawn last, so nothing in the options can give it away."""
    right, *wrong = stream.shuffled(options)
    return Question(prompt(right), right, wrong)


def _reply(code: str, stream: Stream) -> Question:
    others = stream.sample([other for other in _REPLIES if other != code], 3)
    return Question(f"Which NNTP reply code says that {_REPLIES[code]}?", code, others)


def _base64(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        encoded = base64.b64encode(bytes.fromhex(right)).decode()
        return f"Which bytes, in hexadecimal, does the base64 text {encoded} stand for?"

    first = stream.bytes(1)
    options = [(first + bytes([byte]) + first).hex(" ") for byte in stream.sample(range(256), 4)]
    return _among(stream, options, prompt)


def _quoted_printable(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        first, second = (f"={ord(character):02X}" for character in right)
        return (
            f"A quoted-printable body has the two lines `{first}=` and `{second}=`. "
            "What does it decode to?"
        )

    a, b = stream.sample("ABCDEFGHJKLMNPQRSTUVWXYZ", 2)
    return _among(stream, [a + b, b + a, a.lower() + b, a + b.lower()], prompt)


def _unstuffing(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        return (
            f"In the reply to ARTICLE, a line arrives as {'.' * (int(right) + 1)}{stream.token(4)}"
            " on the wire. With how many dots does that line begin in the article itself?"
        )

    fewest = stream.between(1, 5)
    return _among(stream, [str(fewest + more) for more in range(4)], prompt)


def _tar_size(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        size = (int(right) - 1) * 512 - stream.between(0, 511)
        return (
            f"How many 512-byte blocks does a regular file of {size} bytes with a short name "
            "take in a ustar archive, its header included?"
        )

    fewest = stream.between(10, 90)
    return _among(stream, [str(fewest + more) for more in range(4)], prompt)
