"""Worked questions on the end of a ZIP file, a DEFLATE stream, and a tar listing."""

import struct
from itertools import accumulate
from string import ascii_lowercase

from degenbench.kit import Puzzle, Question, Stream, fenced, hex_dump, worked_questions

_LENGTH_BITS = (0,) * 8 + (1,) * 4 + (2,) * 4
_DISTANCE_BITS = (0, 0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9, 9)
_MOST_32_BITS = 0xFFFF_FFFF


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _zip_end, _deflate, _tar_listing)


def _zip_end(stream: Stream) -> Puzzle:
    stub, directory, places = stream.between(20_000, 90_000), b"", {}
    offset = stream.between(40, 900)
    for name in (f"{stream.token(stream.between(2, 5))}.log" for _ in range(4)):
        packed, size = sorted(stream.between(3000, 400_000) for _ in range(2))
        fields = (size, packed, offset)
        is_wide = [stream.chance(0.5) for _ in fields]
        wide = b"".join(struct.pack("<Q", n) for n, it in zip(fields, is_wide, strict=True) if it)
        extra = struct.pack("<HH", 1, len(wide)) + wide if wide else b""
        shown = [_MOST_32_BITS if it else n for n, it in zip(fields, is_wide, strict=True)]
        directory += struct.pack("<4s4H8s", b"PK\1\2", 813, 45, 0, 8, stream.bytes(8))
        directory += struct.pack("<2I5H", shown[1], shown[0], len(name), len(extra), 0, 0, 0)
        directory += struct.pack("<2I", 0o100644 << 16, shown[2]) + name.encode() + extra
        places[name] = stub + offset + 30 + len(name) + packed - 1
        offset += 30 + len(name) + packed + stream.between(0, 200)
    end = struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 4, 4, len(directory), offset, 0)
    text = (
        "A program was put in front of a ZIP file, and nothing in the archive was adjusted. No "
        "local header has an extra field. These are the file's last bytes, at their offsets:"
    )
    return text + hex_dump(directory + end, stub + offset), {
        f"At which offset of the file, in decimal, is the last compressed byte of {name}?": place
        for name, place in places.items()
    }


def _code(value: int, first: int, extra_bits: tuple[int, ...]) -> tuple[int, str]:
    """The number of a length's or distance's code, and its extra bits in the order sent."""
    starts = list(accumulate((1 << bits for bits in extra_bits), initial=first))
    code = max(n for n, start in enumerate(starts) if start <= value)
    return code, f"{value - starts[code]:016b}"[::-1][: extra_bits[code]]


def _deflate(stream: Stream) -> Puzzle:
    text, bits = "", "110"
    for number in range(26):
        if number < 6 or stream.chance(0.5):
            text += stream.choice(ascii_lowercase)
            bits += f"{0x30 + ord(text[-1]):08b}"
            continue
        length, distance = stream.between(3, 16), stream.between(2, len(text))
        code, extra = _code(length, 3, _LENGTH_BITS)
        bits += f"{code + 1:07b}{extra}"
        code, extra = _code(distance, 1, _DISTANCE_BITS)
        bits += f"{code:05b}{extra}"
        for _ in range(length):
            text += text[-distance]
    bits += "0" * 7
    data = int(bits[::-1], 2).to_bytes(-(-len(bits) // 8), "little")
    return f"A ZIP member has this DEFLATE stream:{hex_dump(data)}", {
        f"Which ten letters has the member from offset {at} on, counted from 0?": text[at : at + 10]
        for at in range(2 * len(text) // 3, len(text) - 9)
    }


def _tar_listing(stream: Stream) -> Puzzle:
    names = [f"{folder}/{name}" for folder in "ab" for name in ("x", "y", "z")]
    # A file's size, or the path that a symbolic link leads to.
    tree: dict[str, int | str] = {}

    lines = []

    def size_of(name: str) -> int:
        for _ in names:
            if isinstance(found := tree.get(name, 0), int):
                return found
            name = found
        return 0

    for _ in range(24):
        name, target = stream.sample(names, 2)
        kind = stream.choice("-hhl") if isinstance(tree.get(target), int) else stream.choice("--l")
        size = stream.between(100, 999) if kind == "-" else 0
        spelt = stream.choice((name, f"./{name}", name.replace("/", "//")))
        relative = target[2:] if target[0] == name[0] else ""
        if kind == "l" and not relative:
            continue
        tree[name] = size or (tree[target] if kind == "h" else target)
        tail = {"-": "", "h": f" link to {target}", "l": f" -> {relative}"}[kind]
        lines.append(f"{kind}rw-r--r-- ops/ops {size:3} 2024-05-02 09:30 {spelt}{tail}")
    text = f"GNU tar lists an archive so, and then extracts it into an empty folder:{fenced(lines)}"
    return text, {
        f"How many bytes does `cat` read from each of {', '.join(asked)}? Give 0 if it fails, "
        "with commas between.": ", ".join(str(size_of(name)) for name in asked)
        for asked in (stream.sample(names, 4) for _ in range(5))
    }
