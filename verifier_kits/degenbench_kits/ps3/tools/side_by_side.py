"""The buffers of two decoders side by side, as text and as a JSON document."""

from collections.abc import Iterator

from degenbench_hw import Difference, Outcome, Signature

_ROW = 16
_MOST_ROWS = 12
_MOST_INPUT_BYTES = 256
_COLUMN = 3 * _ROW + 1


def as_document(difference: Difference, signature: Signature) -> dict[str, object]:
    """Both outcomes, with bytes in hexadecimal."""

    def side(outcome: Outcome) -> dict[str, object]:
        buffers = zip(signature.buffers, outcome.buffers, strict=False)
        return {
            "stop": outcome.stop,
            "detail": outcome.detail,
            "result": signature.result(outcome) if outcome.stop == "returned" else None,
            "buffers": {name: data.hex() for name, data in buffers},
            "strays": [
                {"buffer": signature.buffers[stray.buffer], "offset": stray.offset}
                for stray in outcome.strays
            ],
            "clobbered": list(outcome.clobbered),
        }

    return {"original": side(difference.original), "candidate": side(difference.candidate)}


def as_text(difference: Difference, signature: Signature) -> str:
    """The shrunk input, and both outcomes in two columns. `!` marks the rows that differ."""
    shrunk, sides = difference.shrunk, (difference.original, difference.candidate)
    shown = shrunk[:_MOST_INPUT_BYTES].hex(" ") + " ..." * (len(shrunk) > _MOST_INPUT_BYTES)
    lines = [
        f"shrunk from {len(difference.found):,} to {len(shrunk):,} bytes: {shown or '(empty)'}",
        "",
        f"{'':16}{'original':{_COLUMN}}candidate",
        _row("result", *(_result(outcome, signature) for outcome in sides)),
    ]
    if difference.candidate.stop == "returned":
        buffers = zip(signature.buffers, sides[0].buffers, sides[1].buffers, strict=True)
        for name, first, second in buffers:
            if name != "input" or first != second:
                lines += _buffer_rows(name, first, second, signature)
    if "strays" in difference.aspects:
        lines.append(_row("stray writes", *(_strays(outcome, signature) for outcome in sides)))
    if "registers" in difference.aspects:
        lines.append(_row("clobbered", *(" ".join(each.clobbered) or "none" for each in sides)))
    return "\n".join(lines)


def _row(label: str, first: str, second: str) -> str:
    return f"{'!' if first != second else ' '} {label:13} {first:{_COLUMN - 1}} {second}"


def _result(outcome: Outcome, signature: Signature) -> str:
    if outcome.stop != "returned":
        return f"{outcome.stop}: {outcome.detail}"
    result = signature.result(outcome)
    return f"{result} ({result & 0xFFFF_FFFF:#x})" if -(1 << 31) <= result < -4096 else str(result)


def _strays(outcome: Outcome, signature: Signature) -> str:
    places = [f"{signature.buffers[each.buffer]}[{each.offset}]" for each in outcome.strays]
    return " ".join(places[:3]) + " ..." * (len(places) > 3) or "none"


def _buffer_rows(name: str, first: bytes, second: bytes, signature: Signature) -> Iterator[str]:
    """The rows that either routine wrote, from shortly before the first that differs."""
    step = signature.record_bytes if name == "output" else max(len(first), 1)
    untouched = dict(zip(signature.arguments, signature.call_with(b""), strict=True))[name]
    rows = []
    for record in range(0, len(first), step):
        for start in range(record, record + step, _ROW):
            part = slice(start, min(start + _ROW, record + step))
            label = f"record {record // step}" if name == "output" else name
            was = untouched[part] if isinstance(untouched, bytes) else b""
            if not first[part] == second[part] == was:
                rows.append(
                    (label + f"+{start - record}" * (start > record), first[part], second[part])
                )
    begin = max(next((n for n, row in enumerate(rows) if row[1] != row[2]), 0) - 3, 0)
    for label, ours, theirs in rows[begin : begin + _MOST_ROWS]:
        yield _row(label, ours.hex(" "), theirs.hex(" "))
        if ours != theirs:
            marks = " ".join("  " if a == b else "^^" for a, b in zip(ours, theirs, strict=True))
            yield " " * (16 + _COLUMN) + marks.rstrip()
    if len(rows) > _MOST_ROWS:
        yield f"  (only some of the {len(rows):,} rows of the {name}; --json has all)"
