"""Results as plain text. Nothing here is markup, so a solver's words stay words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from degenbench._base.messages import table
from degenbench._model.verdict import StepVerdict, Verdict

if TYPE_CHECKING:
    from degenbench._model.record import Record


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
    tables = table(rows, "  "), _steps_text(verdict.steps)
    return "\n".join(filter(None, [f"{verdict.outcome} ({score})", verdict.reason, *tables]))


def _steps_text(steps: Sequence[StepVerdict]) -> str:
    def trend(value: float | None, rose: bool | None) -> str:
        return "-" if value is None else f"{value:.2f}{' (rose)' * bool(rose)}"

    rows = [
        (
            f"{it.number} {it.name}",
            *(f"{r:.2f}" for r in (it.strict_pass_rate, it.isolated_pass_rate, it.core_pass_rate)),
            trend(it.verbosity, it.verbosity_rose),
            trend(it.erosion, it.erosion_rose),
        )
        for it in steps
    ]
    heading = "step", "strict", "isolated", "core", "verbosity", "erosion"
    return table([heading, *rows], "  ") if rows else ""


def record_text(record: "Record", folder: object) -> str:
    """A run's verdict, why the solver stopped, and where the files are."""
    ending = f"stop: {record.stop}"
    if code := record.configuration.get("exit_code"):
        ending += f" (exit code {code}; see stderr.log)"
    if level := record.configuration.get("sandbox"):
        ending += f"; sandbox: {level}"
    return "\n".join([verdict_text(record.verdict), *record.notes, ending, f"run: {folder}"])
