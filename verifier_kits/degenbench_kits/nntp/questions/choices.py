"""Multiple-choice questions on NNTP, each with an answer that is computed."""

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
_SET_UP = {
    "281": "the login has been accepted",
    "381": "a password must follow the user name",
    "382": "the TLS handshake may begin",
    "401": "the client must first change the state of the connection, as with MODE READER",
    "481": "the login has been rejected",
    "482": "the AUTHINFO commands came out of sequence",
    "483": "the command needs an encrypted connection",
}


def questions(variant: NntpVariant, stream: Stream) -> list[Question]:
    """The same number of each kind that the variant calls for."""
    kinds: list[Callable[[Stream], Question]] = [_base64, _tar_size]
    if variant.dotted[1]:
        kinds += [_unstuffing, _quoted_printable]
    if "yenc" in variant.encodings or variant.volumes[1]:
        kinds += [_yenc, _yenc_span]
    if "uuencode" in variant.encodings:
        kinds.append(_uuencode)
    if variant.lost[1] or variant.volumes[1]:
        kinds.append(_recovery_blocks)
    replies = [_reply(_REPLIES, code, stream) for code in stream.sample(_REPLIES, _EACH_KIND)]
    if variant.logins[1] or variant.starttls[1] or variant.mode_reader[1]:
        replies += [_reply(_SET_UP, code, stream) for code in stream.sample(_SET_UP, _EACH_KIND)]
    return stream.shuffled([*replies, *(kind(stream) for kind in kinds for _ in range(_EACH_KIND))])


def _reply(meanings: dict[str, str], code: str, stream: Stream) -> Question:
    others = stream.sample([other for other in meanings if other != code], 3)
    return Question(f"Which NNTP reply code says that {meanings[code]}?", code, others)


def _base64(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        encoded = base64.b64encode(bytes.fromhex(right)).decode()
        return f"Which bytes, in hexadecimal, does the base64 text {encoded} stand for?"

    first = stream.bytes(1)
    options = [(first + bytes([byte]) + first).hex(" ") for byte in stream.sample(range(256), 4)]
    return Question.among(stream, options, prompt)


def _quoted_printable(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        first, second = (f"={ord(character):02X}" for character in right)
        return (
            f"A quoted-printable body has the two lines `{first}=` and `{second}=`. "
            "What does it decode to?"
        )

    a, b = stream.sample("ABCDEFGHJKLMNPQRSTUVWXYZ", 2)
    return Question.among(stream, [a + b, b + a, a.lower() + b, a + b.lower()], prompt)


def _unstuffing(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        return (
            f"In the reply to ARTICLE, a line arrives as {'.' * (int(right) + 1)}{stream.token(4)}"
            " on the wire. With how many dots does that line begin in the article itself?"
        )

    fewest = stream.between(1, 5)
    return Question.among(stream, [str(fewest + more) for more in range(4)], prompt)


def _yenc(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        letter = (int(right, 16) + 42) % 256
        sent = f"3d {(letter + 64) % 256:02x}" if letter in b"\0\n\r=" else f"{letter:02x}"
        return f"In hexadecimal, yEnc data reads {sent}. Which byte does that stand for?"

    critical = [(letter - 42) % 256 for letter in b"\0\n\r="]
    bytes_ = critical if stream.chance(0.3) else stream.sample(range(256), 4)
    return Question.among(stream, [f"{byte:02x}" for byte in bytes_], prompt)


def _yenc_span(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        begin = stream.between(1000, 90_000)
        return (
            f"How many bytes has a part with `=ypart begin={begin} end={begin + int(right) - 1}`?"
        )

    fewest = stream.between(2000, 9000)
    return Question.among(stream, [str(fewest + more) for more in range(4)], prompt)


def _uuencode(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        return (
            f"A uuencoded line begins with `{chr(32 + int(right))}`. How many bytes does it hold?"
        )

    fewest = stream.between(10, 42)
    return Question.among(stream, [str(fewest + more) for more in range(4)], prompt)


def _recovery_blocks(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        block = stream.between(1, 60)
        first = block * 1000 + stream.between(0, 999)
        last = (block + int(right) - 1) * 1000 + stream.between(0, 999)
        return (
            f"A PAR2 set has blocks of 1000 bytes. A file's bytes {first} to {last}, counted from "
            "0, are lost, and no two blocks are alike. How many recovery blocks does repair take?"
        )

    fewest = stream.between(2, 6)
    return Question.among(stream, [str(fewest + more) for more in range(4)], prompt)


def _tar_size(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        size = (int(right) - 1) * 512 - stream.between(0, 511)
        return (
            f"How many 512-byte blocks does a regular file of {size} bytes with a short name "
            "take in a ustar archive, its header included?"
        )

    fewest = stream.between(10, 90)
    return Question.among(stream, [str(fewest + more) for more in range(4)], prompt)
