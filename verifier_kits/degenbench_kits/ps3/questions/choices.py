"""Multiple-choice questions on PPU code, each with an answer that is computed."""

from collections.abc import Callable

from degenbench.kit import Question, Stream
from degenbench_kits.ps3.variant import Ps3Variant

_EACH_KIND = 4


def questions(variant: Ps3Variant, stream: Stream) -> list[Question]:
    """The same number of each kind that the variant calls for."""
    kinds: list[Callable[[Stream], Question]] = [_load, _bit_field, _argument, _toc_address]
    if variant.varints:
        kinds.append(_varint)
    return stream.shuffled(kind(stream) for kind in kinds for _ in range(_EACH_KIND))


def _one_of(stream: Stream, answers: dict[str, str], prompt: Callable[[str], str]) -> Question:
    """Each option answers a question of its own, and which of those is asked is drawn last."""
    asked, *others = stream.shuffled(answers)
    return Question(prompt(asked), answers[asked], [answers[other] for other in others])


def _load(stream: Stream) -> Question:
    data = bytes(stream.sample(range(0x80, 0x100), 3))
    answers = {
        f"{name} r3,{offset}(r4)": int.from_bytes(data[offset : offset + 2], "big", signed=signed)
        for name, signed in (("lhz", False), ("lha", True))
        for offset in (0, 1)
    }
    return _one_of(
        stream,
        {code: f"0x{value & 0xFFFF_FFFF:08x}" for code, value in answers.items()},
        lambda code: (
            f"On the PPU, r4 points at the bytes {data.hex(' ')}. "
            f"What is in the low 32 bits of r3 after `{code}`?"
        ),
    )


def _bit_field(stream: Stream) -> Question:
    digits = stream.sample("123456789abcdef", 8)
    answers = {
        f"rlwinm r3,r4,{4 * place + 8},24,31": "0x" + "".join(digits[place : place + 2])
        for place in stream.sample(range(6), 4)
    }
    return _one_of(
        stream, answers, lambda code: f"r4 holds 0x{''.join(digits)}. What is in r3 after `{code}`?"
    )


def _argument(stream: Stream) -> Question:
    names = stream.sample("abcdefghkmnpqstuvwxyz", 7)
    signature = f"long f({', '.join(f'long {name}' for name in names)})"
    return _one_of(
        stream,
        {names[place]: f"r{3 + place}" for place in stream.sample(range(7), 4)},
        lambda name: f"On the PPU, which register brings `{name}` to `{signature}`?",
    )


def _toc_address(stream: Stream) -> Question:
    toc, low = 0x40_0000 + 0x100 * stream.between(1, 0xFFF), 8 * stream.between(1, 0xFFF)
    high = stream.between(1, 6)
    answers = {
        f"addis r9,r2,{upper}; addi r9,r9,{lower}": f"{toc + (upper << 16) + lower:#x}"
        for upper in (high, -high)
        for lower in (low, -low)
    }
    return _one_of(
        stream, answers, lambda code: f"The TOC pointer is {toc:#x}. What is in r9 after `{code}`?"
    )


def _varint(stream: Stream) -> Question:
    groups = stream.sample(range(8, 0x4E), 4)
    answers = {
        f"{low | 0x80:02x} {high:02x}": str(high << 7 | low)
        for low, high in (groups[:2], groups[1::-1], groups[2:], groups[:1:-1])
    }
    return _one_of(
        stream, answers, lambda data: f"Which unsigned LEB128 number do the bytes {data} stand for?"
    )
