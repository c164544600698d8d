"""Checking a Maildir that was delivered as it is, in place of a program."""

from collections.abc import Sequence

from degenbench import Task
from degenbench.kit import Findings, Submission
from degenbench_kits.mail.check.compare import CHECKS, Comparison
from degenbench_kits.mail.check.imports import survey
from degenbench_kits.mail.check.state import as_wanted
from degenbench_kits.mail.shared.files import TRUTH, Message, Truth

_MOST_SOURCE_BYTES = 4 << 20


def expected_messages(task: Task) -> tuple[Sequence[Message], Sequence[Message]]:
    """What importing the given collection delivers, and what the grown one then adds."""
    truth = task.read_model(TRUTH, Truth)
    return truth.given, truth.added


def check_delivered(
    submission: Submission, maildir: str, wanted: Sequence[Message], others: Sequence[Message]
) -> Findings:
    """The checks from `maildir` to `dates`, for up to 4 MiB of mail.

    `others` may be there too, in any state. `progress` is the share of `wanted` that was found.
    """
    delivered, flaws = survey(submission, maildir, _MOST_SOURCE_BYTES)
    judged, excused = [*map(as_wanted, wanted)], [*map(as_wanted, others)]
    comparison, findings = Comparison([*judged, *excused], delivered), Findings()

    def is_sound() -> str:
        if flaws:
            raise flaws[0]
        return f"{len(delivered):,} messages"

    findings.check("maildir", "a Maildir that a client can use", is_sound)
    for name, (expected, _) in CHECKS.items():
        findings.check(name, expected, comparison.require, name, about=lambda m: m not in excused)
    findings.progress = sum(bool(message.found) for message in judged) / len(judged)
    return findings
