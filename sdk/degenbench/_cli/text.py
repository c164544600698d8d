"""Results as plain text. Nothing here is markup, so a solver's words stay words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from degenbench._findings import tidy
from degenbench._verdict import Verdict

if TYPE_CHECKING:
    from degenbench._record import Record
    from degenbench._validation.result import Row, Validation

_MOST_PROBLEMS_SHOWN = 30


def table(rows: Sequence[Sequence[object]], indent: str = "") -> str:
    """Align cells in columns."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)) for row in cells)
    return "\n".join(indent + line.rstrip() for line in lines)


def verdict_text(verdict: Verdict) -> str:
    """A verdict with each check, and what differed in those that failed."""
    score = "no reward"
    if verdict.reward is not None:
        score = f"reward {verdict.reward:g}, progress {verdict.progress or 0:.2f}"
    rows: list[Sequence[object]] = []
    for check in verdict.checks:
        status = "waived" if check.name in verdict.waived else check.status
        rows.append((status, check.name, check.hint or check.observed))
        if check.status == "failed" and check.observed != check.hint:
            rows += [
                ("", "", f"expected: {check.expected}"),
                ("", "", f"observed: {check.observed}"),
            ]
    rows += [("measure", m.name, f"{m.count:,} / {m.total:,}") for m in verdict.measures]
    for judgment in verdict.judgments:
        value = "not rated" if judgment.value is None else f"{judgment.value:g} ({judgment.rater})"
        rows.append(("judgment", judgment.name, "; ".join(filter(None, [value, judgment.note]))))
    return "\n".join(
        filter(None, [f"{verdict.outcome} ({score})", verdict.reason, table(rows, "  ")])
    )


def record_text(record: "Record", folder: object) -> str:
    """A run's verdict, why the solver stopped, and where the files are."""
    ending = f"stop: {record.stop}"
    if code := record.configuration.get("exit_code"):
        ending += f" (exit code {code}; see stderr.log)"
    if level := record.configuration.get("sandbox"):
        ending += f"; sandbox: {level}"
    return "\n".join([verdict_text(record.verdict), *record.notes, ending, f"run: {folder}"])


def validation_text(validation: "Validation") -> str:
    """The matrix of trial answers against checks, the problems, and the counts."""
    blocks = []
    for family, checks in validation.checks.items():
        rows = [row for row in validation.matrix if row.family == family]
        heading = (family, "kind", "passed", *checks)
        blocks.append(table([heading, *_matrix_lines(rows, checks)]))
    if blocks:
        blocks.append("A number under a check counts the runs in which that check failed.")
    problems = []
    for problem in validation.problems[:_MOST_PROBLEMS_SHOWN]:
        seed = "" if problem.seed is None else f" seed {problem.seed}"
        trial = f" {problem.trial}" if problem.trial else ""
        problems.append(f"{problem.kind}: {problem.family}{seed}{trial}: {tidy(problem.detail)}")
    if (unshown := len(validation.problems) - len(problems)) > 0:
        problems.append(f"and {unshown:,} more problems; --json lists all")
    counts = (
        f"{'valid' if validation.ok else 'NOT valid'}: {validation.tasks:,} tasks, "
        f"{validation.right_answers:,} right and {validation.wrong_answers:,} wrong answers, "
        f"{validation.false_accepts:,} false accepts, {validation.false_rejects:,} false rejects"
    )
    return "\n\n".join(filter(None, [*blocks, "\n".join(problems), counts]))


def _matrix_lines(rows: Sequence["Row"], checks: Sequence[str]) -> list[Sequence[object]]:
    """One line a trial, but only one for all the junk in an output."""
    groups: dict[tuple[str, str], list[Row]] = {}
    for kind in ("oracle", "equivalent", "wrong", "junk"):
        for row in rows:
            if row.kind == kind:
                name = row.trial.rpartition(":")[0] + ":*" if kind == "junk" else row.trial
                groups.setdefault((name, kind), []).append(row)
    return [
        (
            *name_and_kind,
            f"{sum(row.passed for row in group)}/{sum(row.runs for row in group)}",
            *(sum(row.failed_checks.get(check, 0) for row in group) or "." for check in checks),
        )
        for name_and_kind, group in groups.items()
    ]
