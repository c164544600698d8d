"""Transcripts as plain text. Each line of a solver's has a mark, so none can pass for ours."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from degenbench._base.messages import table

if TYPE_CHECKING:
    from degenbench._harnesses.replay import Replay
    from degenbench._results.transcripts.difference import RunDifference
    from degenbench._results.transcripts.transcript import Events, Step, Transcript

_MOST_EVENTS, _MOST_FILES, _MOST_LINES_IN_A_DIFF = 40, 40, 12
_HOW = {"action": "other actions", "output": "the same action, with another output"}


def transcript_text(run: "Transcript") -> str:
    """In the order in which it happened."""
    files = [
        (it.path, f"{it.size:,}" if it.kind == "file" else it.kind, it.sha256) for it in run.files
    ]
    checks = [
        row
        for it in run.checks
        for row in [
            (it.status, it.name, it.hint),
            *(
                ("", f"  {k}:", v)
                for k, v in (("expected", it.expected), ("observed", it.observed))
                if v
            ),
        ]
    ]
    steps = ("\n".join(_step_lines(n, step)) for n, step in enumerate(run.steps, start=1))
    parts = {
        "Settings": table(list(run.settings.items()), "  "),
        "Instruction": "\n".join(_marked("|", run.instruction)),
        "Steps": "\n\n".join([*steps, *("\n".join(_event_lines(it)) for it in run.world)]),
        "Delivered files": "\n".join(_first(table(files, "  ").splitlines(), _MOST_FILES)),
        "Checks": table(checks, "  "),
    }
    blocks = [f"{title}\n{text or '  none'}" for title, text in parts.items()]
    blocks += [f"Measures\n{table(list(run.measures.items()), '  ')}"] if run.measures else []
    return "\n\n".join([*blocks, "\n".join([f"{_headline(run)} ({run.visibility})", *run.notes])])


def difference_text(found: "RunDifference") -> str:
    """Steps that are alike take one line each."""
    runs, lines = (found.first, found.second), list[str]()
    for pair in found.pairs:
        sides = zip("AB", runs, (pair.first, pair.second), strict=True)
        steps = [(f"{side} {n + 1}", run.steps[n]) for side, run, n in sides if n is not None]
        if pair.differs:
            lines.append(f"  differ: {_HOW[pair.differs] if steps[1:] else 'in one run only'}")
            for name, step in steps:
                lines += (f"  {line}" for line in _step_lines(name, step, _MOST_LINES_IN_A_DIFF))
        else:
            first = (steps[0][1].input or steps[0][1].message).strip().partition("\n")[0][:80]
            lines.append(f"  alike:  {steps[0][0]}, {steps[1][0]}  {first}")
    tables = {
        "Checks": found.checks,
        "Files": found.files,
        "Settings": found.settings,
        "Costs": found.costs,
    }
    return "\n\n".join(
        [
            "\n".join(f"{side}: {_headline(run)}" for side, run in zip("AB", runs, strict=True)),
            _parting_text(found, "A", "B"),
            "Steps\n" + ("\n".join(lines) or "  none"),
            *(_differing(title, rows, "A", "B") for title, rows in tables.items() if rows),
        ]
    )


def replay_text(replay: "Replay", out: object) -> str:
    """Whether the verdict is the same, and where the outputs first differ."""
    found, verdict = replay.difference, replay.record.verdict
    head = f"The verdict is the same: {verdict.outcome}."
    if not replay:
        head = f"The verdict differs: {replay.before} before, and {verdict.outcome} now."
    tables = {"Checks": found.checks if found.first.checks else {}, "Files": found.files}
    blocks = [
        "\n".join(filter(None, [head, verdict.reason, *replay.notes])),
        _parting_text(found, "before", "now"),
        *(_differing(title, rows, "before", "now") for title, rows in tables.items() if rows),
    ]
    return "\n\n".join([*blocks, f"run: {out}"])


def _headline(run: "Transcript") -> str:
    facts = [run.outcome, f"stop {run.stop}", *(f"{k} {v}" for k, v in run.costs.items())]
    if run.progress is not None:
        facts.insert(1, f"progress {run.progress:.2f}")
    return f"{run.name}: {', '.join(facts)}"


def _parting_text(found: "RunDifference", one: str, other: str) -> str:
    if not (parting := found.parting):
        return "The steps and their outputs are alike."
    pair = found.pairs[parting.pair]
    rows = [
        (side, "no step" if n is None else f"step {n + 1}", f"| {line}")
        for side, n, line in (
            (one, pair.first, parting.first),
            (other, pair.second, parting.second),
        )
    ]
    return f"They first differ in an {pair.differs}:\n{table(rows, '  ')}"


def _differing(title: str, rows: Mapping[str, tuple[str, str]], one: str, other: str) -> str:
    spelt = [
        (name, *(it[: 12 if title == "Files" else None] or "-" for it in pair))
        for name, pair in rows.items()
    ]
    lines = table([("", one, other), *spelt], "  ").splitlines()
    return "\n".join([f"{title} that differ", *_first(lines, _MOST_FILES)])


def _step_lines(name: object, step: "Step", most: int | None = None) -> Iterator[str]:
    took = "" if step.seconds is None else f", {step.seconds:.2f} s"
    yield f"  {name}. {step.tool or step.source}{took}" + f", at {step.started_at[11:19]}" * bool(
        step.started_at
    )
    parts = (
        ("~", step.reasoning),
        (">", step.message),
        ("$", step.input),
        ("#", step.script),
        ("|", step.output),
    )
    for mark, text in parts:
        yield from _first(list(_marked(f"  {mark}", text)), most)
    for events in step.world:
        yield from _event_lines(events, most or _MOST_EVENTS)


def _event_lines(events: "Events", most: int = _MOST_EVENTS) -> Iterator[str]:
    yield f"    the world saw ({events.log}):"
    yield from table([events.columns, *events.rows[:most]], "      ").split("\n")
    if (unshown := len(events.rows) + events.left_out - most) > 0:
        yield f"      and {unshown:,} more lines; --html and --json have more"


def _marked(mark: str, text: str) -> Iterator[str]:
    return (f"  {mark} {line}".rstrip() for line in text.splitlines())


def _first(lines: list[str], most: int | None) -> list[str]:
    unshown = len(lines[most:]) if most else 0
    return lines[:most] + [f"    and {unshown:,} more lines; --html and --json have more"] * bool(
        unshown
    )
