"""From the trials that showed a fault to one finding for each cause."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from degenbench._base.errors import UsageError
from degenbench._base.messages import tidy
from degenbench._proving.audit.harbor.inquiry import Shown
from degenbench._proving.audit.harbor.probing.instruction import Instruction
from degenbench._proving.audit.harbor.probing.probe import KINDS, SEVERITIES
from degenbench._proving.audit.harbor.result import Evidence, TaskFinding
from degenbench._proving.audit.harbor.running.scene import encoded
from degenbench._proving.audit.harbor.running.task import Step

_HEADER = "# A trial of degenbench audit, {when} the solution{step}\n"
_HEADER_READ = re.compile(
    r"# A trial of degenbench audit, (after|without) the solution(?: of (.+))?"
)
_OF_CONTENTS = ("unchecked_file", "unchecked_value", "unchecked_rows", "unchecked_order")


@dataclass(frozen=True)
class StoredTrial:
    """A trial as `--repeat` reads it."""

    script: str
    after_solution: bool
    step: str | None


def findings_of(
    shown: Sequence[Shown], step: Step, folder: Path, command: Sequence[str]
) -> Iterator[TaskFinding]:
    """Each trial's script goes into `folder`. `command` is the audit's, for this task alone."""
    for (kind, path), trials in _by_cause(shown, Instruction(step.instruction)).items():
        trials.sort(key=lambda each: SEVERITIES.index(each.probe.severity))
        evidence = tuple(_stored(each, path, step, folder) for each in trials)
        yield TaskFinding(
            kind=kind,
            severity=evidence[0].severity,
            step=step.name,
            path=path and tidy(path),
            summary=KINDS[kind],
            evidence=evidence,
            command=shlex.join([*command, "--repeat", evidence[0].script]),
        )


def read_trial(path: Path) -> StoredTrial:
    """One of the scripts that `findings_of` wrote."""
    script = path.read_bytes().decode(errors="surrogateescape")
    if not (header := _HEADER_READ.match(script)):
        raise UsageError(f"{path} is not the script of a trial; give one that a finding names")
    return StoredTrial(script, header[1] == "after", header[2])


def _by_cause(
    shown: Sequence[Shown], instruction: Instruction
) -> dict[tuple[str, str | None], list[Shown]]:
    causes: dict[tuple[str, str | None], list[Shown]] = defaultdict(list)
    keys = [each.probe.path or "/" for each in shown if each.probe.kind == "answer_key"]
    for each in shown:
        kind, path = each.probe.kind, each.probe.path
        if each.probe.severity == "note" and kind in _OF_CONTENTS:
            kind = "left_free"
        if kind == "answer_key":
            path = posixpath.commonpath(keys)
        elif path and not instruction.names_file(path):
            # Files that are not named one by one are checked by one loop.
            path = instruction.names_folder_of(path) or str(PurePosixPath(path).parent)
        causes[kind, path].append(each)
    for (kind, path), trials in list(causes.items()):
        is_a_symptom = kind == "unchecked_rows" or (
            kind == "example_passes" and trials[0].probe.after_solution
        )
        if is_a_symptom and ("unchecked_value", path) in causes:
            causes["unchecked_value", path] += causes.pop((kind, path))
    return causes


def _stored(shown: Shown, place: str | None, step: Step, folder: Path) -> Evidence:
    probe = shown.probe
    change = tidy(probe.change if probe.path == place else f"{probe.path}: {probe.change}")
    when = "after" if probe.after_solution else "without"
    header = _HEADER.format(when=when, step=f" of {step.name}" if step.name else "")
    file = folder / f"{len(list(folder.glob('*.sh'))) + 1:03}-{probe.kind}.sh"
    file.write_bytes(encoded(f"{header}# {change}\n{probe.script}"))
    return Evidence(
        change=change, severity=probe.severity, outcome=tidy(shown.outcome), script=str(file)
    )
