"""What `ps3 diff` prints of a comparison."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from degenbench.kit import some, tidy
from degenbench_hw import Comparison, Difference, Prototype, Signature
from degenbench_kits.ps3.tools import side_by_side

_MOST_PARTS = 12
_WIDTH = 200


def as_document(
    comparison: Comparison, signature: Signature | Prototype, files: Sequence[str]
) -> dict[str, object]:
    """`files` are the names of the inputs that were given."""
    difference: dict[str, object] | None = None
    if found := comparison.difference:
        difference = {
            "file": files[found.index] if found.index < len(files) else None,
            "index": found.index,
            "found": found.found.hex(),
            "shrunk": found.shrunk.hex(),
            "aspects": list(found.aspects),
            "after": found.after,
            "parts": [
                {"path": path, "original": _plain(first), "candidate": _plain(second)}
                for path, first, second in found.parts
            ],
        }
        if isinstance(signature, Prototype):
            difference["arguments"] = _plain(signature.values_for(found.shrunk))
        else:
            difference |= side_by_side.as_document(found, signature)
    return {
        "outcome": comparison.outcome,
        "compared": comparison.compared,
        "skipped": comparison.skipped,
        "why_skipped": comparison.why_skipped,
        "coverage": comparison.coverage and asdict(comparison.coverage),
        "unmatched": list(comparison.unmatched),
        "notes": list(comparison.notes),
        "difference": difference,
    }


def as_text(comparison: Comparison, signature: Signature | Prototype, files: Sequence[str]) -> str:
    """The difference, or else how much was compared."""
    lines = [f"no difference on {comparison.compared:,} inputs"]
    if found := comparison.difference:
        is_given = found.index < len(files)
        place = (
            repr(files[found.index])
            if is_given
            else f"generated input {found.index - len(files) + 1:,}"
        )
        after = f", and only after the {found.after:,} calls before it" if found.after else ""
        lines = [f"{', '.join(found.aspects)}: different on {place}{after}"]
        lines += (
            _typed(found, signature)
            if isinstance(signature, Prototype)
            else _flat(found, signature)
        )
    elif comparison.outcome == "unavailable":
        lines = [f"not shown to be the same: only {comparison.compared:,} inputs were compared"]
    elif reach := comparison.coverage:
        left = f"; left at {some(map(hex, reach.missing))}" if reach.missing else ""
        lines.append(f"they took {reach}{left}")
        if reach.missing and not files and isinstance(signature, Signature):
            lines.append("random inputs seldom get past a header; give real ones with --inputs")
    if comparison.unmatched:
        lines.append(
            f"but the original changes {some(comparison.unmatched)}: define a global of that name, "
            "match one with --global, or leave it out with --ignore"
        )
    lines += map(tidy, filter(None, [comparison.reason, *comparison.notes]))
    return "\n".join(lines)


def _typed(found: Difference, prototype: Prototype) -> list[str]:
    values = prototype.values_for(found.shrunk).items()
    arguments = ", ".join(f"{name}={_short(value)}" for name, value in values)
    return [f"{prototype.routine}({arguments})", *_rows(found.parts)]


def _flat(found: Difference, signature: Signature) -> list[str]:
    shown = {"stop", "result", "strays", "registers", *signature.buffers}
    others = [part for part in found.parts if part[0] not in shown]
    return [side_by_side.as_text(found, signature), *_rows(others)]


def _rows(parts: Sequence[tuple[str, Any, Any]]) -> list[str]:
    rows = []
    for path, first, second in parts[:_MOST_PARTS]:
        start = 0
        if isinstance(first, bytes) and isinstance(second, bytes) and len(first) > 24:
            same = next(
                (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), 0
            )
            start = same - same % 8
            first, second, path = first[start:][:24], second[start:][:24], f"{path}[{start}:]"
        rows += [f"  {path}", f"    original   {_short(first)}", f"    candidate  {_short(second)}"]
    return rows + [f"  and {len(parts) - _MOST_PARTS:,} more; --json has all"] * (
        len(parts) > _MOST_PARTS
    )


def _short(value: object) -> str:
    if isinstance(value, bytes) and len(filled := value.rstrip(b"\xee")) < len(value) - 8:
        return f"{_short(filled)} and {len(value) - len(filled):,} bytes of ee"
    text = tidy(value) if isinstance(value, str) else repr(value)
    return text if len(text) <= _WIDTH else f"{text[:_WIDTH]}..."


def _plain(value: Any) -> object:
    """As JSON can hold it: bytes in hexadecimal, and what is no number as text."""
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else repr(value)
    return (
        value.hex()
        if isinstance(value, bytes)
        else value
        if isinstance(value, int | str | None)
        else repr(value)
    )
