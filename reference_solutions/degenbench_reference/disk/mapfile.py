"""Reading the map file of GNU ddrescue."""

import re
from pathlib import Path

from degenbench import UsageError
from degenbench.kit import decode_text, read_file

_MOST_BYTES = 256 << 20
_NUMBER = r"0[xX][0-9a-fA-F]{1,16}|0[0-7]{0,22}|[1-9][0-9]{0,18}"
_BLOCK = re.compile(rf"({_NUMBER})\s+({_NUMBER})\s+([-+?*/])")
_STATUS = re.compile(rf"({_NUMBER})\s+[-+?*/FG](\s+[0-9]+)?")


def read_rescued(path: Path) -> list[tuple[int, int]]:
    """The ranges that a map calls finished. Like ddrescue, we trust nothing that it leaves out."""
    # A comment repeats the command line, whose file names may be in any encoding.
    text = decode_text(read_file(path, most_bytes=_MOST_BYTES), strict=False)
    rescued, reached, is_first = [], 0, True
    for number, whole_line in enumerate(text.splitlines(), start=1):
        if not (line := whole_line.partition("#")[0].strip()):
            continue
        if block := _BLOCK.fullmatch(line):
            start, size = _integer(block[1]), _integer(block[2])
            if start < reached:
                raise UsageError(f"{path}, line {number}: this block begins before the last ends")
            reached = start + size
            if block[3] == "+":
                rescued.append((start, reached))
        elif not (is_first and _STATUS.fullmatch(line)):
            raise UsageError(
                f"{path}, line {number}: expected a position, a size and one of + - ? * /, "
                f"as in a ddrescue map file, not {line[:60]!r}"
            )
        is_first = False
    if not rescued:
        raise UsageError(f"{path} lists no rescued (+) block; is it this image's map file?")
    return rescued


def _integer(text: str) -> int:
    """As C spells it."""
    return int(text, 16 if text[:2].lower() == "0x" else 8 if text.startswith("0") else 10)
