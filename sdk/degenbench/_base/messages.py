"""Making text fit for a message."""

from collections.abc import Iterable, Sequence

_LONGEST_TEXT = 2000


def tidy(text: str) -> str:
    """Make text that quotes a solver safe to store and to print: short, no control characters."""
    if len(text) > _LONGEST_TEXT:
        text = f"{text[:_LONGEST_TEXT]}... ({len(text):,} characters)"
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def some(items: Iterable[object], most: int = 5) -> str:
    """List the first few of `items` for a message, and count the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def table(rows: Sequence[Sequence[object]], indent: str = "") -> str:
    """Align cells in columns."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)) for row in cells)
    return "\n".join(indent + line.rstrip() for line in lines)
