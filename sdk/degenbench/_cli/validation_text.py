"""A validation as plain text."""

from collections.abc import Sequence
from itertools import groupby

from degenbench._base.messages import table, tidy
from degenbench._proving.validation.result import QUESTIONS, Row, Validation

_MOST_PROBLEMS_SHOWN = 30
_WORDS = {True: "yes", False: "NO", None: "not shown"}


def validation_text(validation: Validation) -> str:
    """The matrix of trial answers against checks, the problems, the answers and the counts."""
    blocks = []
    for family, checks in validation.checks.items():
        rows = [row for row in validation.matrix if row.family == family]
        # A chain has too many cases for a column each.
        columns = list(dict.fromkeys(map(_column_of, checks)))
        heading = (family, "kind", "passed", *columns)
        blocks.append(table([heading, *_matrix_lines(rows, columns)]))
    if blocks:
        blocks.append("A number under a check counts the runs in which that check failed.")
    if any("/" in check for checks in validation.checks.values() for check in checks):
        blocks[-1] += " Under a chain's step, it counts failed cases."
    shown = validation.problems[:_MOST_PROBLEMS_SHOWN]
    problems = []
    for command, group in groupby(shown, key=lambda problem: problem.command):
        problems += [*(tidy(str(problem)) for problem in group), f"  to reproduce: {tidy(command)}"]
    if (unshown := len(validation.problems) - len(shown)) > 0:
        problems.append(f"and {unshown:,} more problems; --json lists all")
    answers = [
        (each.family, QUESTIONS[each.aspect], _WORDS[each.holds], each.detail)
        for each in validation.answers
    ]
    counts = (
        f"{'valid' if validation.ok else 'NOT valid'}: {validation.tasks:,} tasks, "
        f"{validation.right_answers:,} right and {validation.wrong_answers:,} wrong answers, "
        f"{validation.false_accepts:,} false accepts, {validation.false_rejects:,} false rejects"
    )
    return "\n\n".join(filter(None, [*blocks, "\n".join(problems), table(answers), counts]))


def _column_of(check: str) -> str:
    return check.partition("/")[0]


def _failures_under(column: str, rows: Sequence[Row]) -> int:
    return sum(n for row in rows for it, n in row.failed_checks.items() if _column_of(it) == column)


def _matrix_lines(rows: Sequence[Row], columns: Sequence[str]) -> list[Sequence[object]]:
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
            *(_failures_under(column, group) or "." for column in columns),
        )
        for name_and_kind, group in groups.items()
    ]
