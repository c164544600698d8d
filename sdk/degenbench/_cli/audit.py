"""The `audit` command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import degenbench
from degenbench._base.errors import UsageError
from degenbench._base.messages import table
from degenbench._cli.options import (
    Force,
    Jobs,
    Network,
    SandboxLevel,
    Shared,
    choose_jobs,
)
from degenbench._cli.output import Output
from degenbench._cli.progress import progress_bar
from degenbench._proving.audit.audit import SECONDS
from degenbench._proving.audit.harbor.running.task import tasks_in
from degenbench._proving.audit.harbor.sweep import BUDGET, PAGE, repeat_trial

_HEADINGS = {
    "false_accepts": "Wrong answers that got through",
    "false_rejects": "Harmless rewrites that were refused",
    "crashes": "Answers that crashed the checker",
}
_LONGEST_DETAIL = 100
_MOST_TRIALS = 4


def _of_tasks(flag: str, metavar: str | None, help: str) -> object:
    return Option(flag, metavar=metavar, help=help, rich_help_panel="Harbor tasks")


def audit(
    targets: Annotated[
        list[str],
        Argument(
            metavar="TASK_OR_SET... | -- CHECK_COMMAND...",
            help="Harbor tasks or folders of them, or a command that checks $DEGENBENCH_OUTPUT.",
        ),
    ],
    *,
    answer: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="A right answer. For tasks: a passing trial or job, a script, or files.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where to keep findings.", show_default="a temporary folder"),
    ] = None,
    env: Annotated[
        list[str] | None, Option("--env", metavar="NAME", help="Let this variable in.")
    ] = None,
    base_image: Annotated[
        str | None, _of_tasks("--base-image", "IMAGE", "Build on this in place of the first FROM.")
    ] = None,
    fail_on: Annotated[
        str,
        _of_tasks("--fail-on", "SEVERITY", "What gives exit code 1: high, medium, note, never."),
    ] = "high",
    accepted: Annotated[
        Path | None, _of_tasks("--accepted", "FILE", "A TOML file of findings that do not fail.")
    ] = None,
    junit: Annotated[Path | None, _of_tasks("--junit", "FILE", "Write JUnit XML for CI.")] = None,
    budget: Annotated[
        float, _of_tasks("--budget", "SECONDS", "Time for the changed answers of one task.")
    ] = BUDGET,
    engine: Annotated[str | None, _of_tasks("--engine", "NAME", "docker or podman.")] = None,
    privileged: Annotated[
        bool, _of_tasks("--privileged", None, "Let a task's containers have rights over the host.")
    ] = False,
    keep_images: Annotated[
        bool, _of_tasks("--keep-images", None, "Keep what was built, for the next run.")
    ] = False,
    repeat: Annotated[
        Path | None, _of_tasks("--repeat", "SCRIPT", "Run only this trial of a finding.")
    ] = None,
    odd_files: Annotated[
        bool, Option("--odd-files", help="Give a command links, FIFOs and oversize files too.")
    ] = False,
    sandbox: SandboxLevel = "auto",
    timeout: Annotated[
        float, Option(metavar="SECONDS", help="Time for one trial of a command.")
    ] = SECONDS,
    share: Shared = None,
    network: Network = False,
    force: Force = False,
    jobs: Jobs = None,
) -> Output:
    """Try wrong answers and harmless rewrites on Harbor tasks, or on any checker."""
    for_tasks = {
        "--base-image": base_image,
        "--fail-on": fail_on != "high",
        "--accepted": accepted,
        "--junit": junit,
        "--budget": budget != BUDGET,
        "--engine": engine,
        "--privileged": privileged,
        "--keep-images": keep_images,
        "--repeat": repeat,
    }
    for_a_command = {
        "--odd-files": odd_files,
        "--sandbox": sandbox != "auto",
        "--timeout": timeout != SECONDS,
        "--share": share,
        "--network": network,
    }
    if answer is not None and not any(tasks_in(Path(targets[0]))):
        _refuse(for_tasks, f"Harbor tasks, and {targets[0]} holds none")
        limits = degenbench.Sandbox(
            level=sandbox, seconds=timeout, env=env or (), share=share or (), network=network
        )
        with progress_bar("auditing") as advance:
            found = degenbench.audit(
                answer,
                targets,
                out=out,
                odd_files=odd_files,
                sandbox=limits,
                force=force,
                jobs=choose_jobs(jobs, None),
                progress=advance,
            )
        return Output(found, _audit_text(found), 0 if found.ok else 1)
    _refuse(for_a_command, "a checker's command, which needs --answer")
    running: dict[str, Any] = {"base_image": base_image, "answer": answer, "engine": engine}
    running |= {"env": env or (), "privileged": privileged, "keep_images": keep_images}
    if repeat:
        if len(targets) > 1:
            raise UsageError("--repeat takes one task")
        again = repeat_trial(targets[0], repeat, **running)
        parts = (again.script_output, again.test_output.strip(), f"Result: {again.outcome}")
        return Output(again, "\n\n".join(filter(None, parts)))
    with progress_bar("auditing") as advance:
        result = degenbench.audit_tasks(
            targets,
            out=out,
            fail_on=fail_on,
            accepted=accepted,
            junit=junit,
            budget=budget,
            force=force,
            jobs=choose_jobs(jobs, None),
            progress=advance,
            **running,
        )
    return Output(result, _tasks_text(result), 0 if result.ok else 1 if result.failing else 3)


def _refuse(options: Mapping[str, object], purpose: str) -> None:
    if given := [name for name, value in options.items() if value]:
        raise UsageError(f"{given[0]} is for {purpose}")


def _tasks_text(result: "degenbench.SetAudit") -> str:
    blocks = []
    for task in result.tasks:
        state = f"{task.trials:,} trials in {task.seconds:.0f} s"
        state += f", {task.untried:,} untried" * bool(task.untried)
        state += ", none of them on the answer's files" * (not task.answer)
        lines = [f"{task.name}: {f'unavailable: {task.reason}' if task.reason else state}"]
        for finding in task.findings:
            lines.append(f"  {finding.headline()}")
            shown = finding.evidence[: _MOST_TRIALS if finding.fails(result.fail_on) else 1]
            lines += [f"      {each.change}: {each.outcome}" for each in shown]
            if rest := len(finding.evidence) - len(shown):
                lines.append(f"      and {rest} more")
        blocks.append("\n".join(lines))
    findings = [each for task in result.tasks for each in task.findings]
    if first := next((each for each in findings if each.fails(result.fail_on)), None):
        blocks.append(f"To repeat the first that fails:\n  {first.command}")
    blocks += [f"Accepted, and no longer found: {each}" for each in result.unused_acceptances]
    return "\n\n".join([*blocks, f"{result.headline()}. See {result.folder}/{PAGE}"])


def _audit_text(found: "degenbench.Audit") -> str:
    blocks = []
    for kind, heading in _HEADINGS.items():
        rows = [
            (Path(each.folder).name[:3], each.path or "", each.trial, each.detail[:_LONGEST_DETAIL])
            for each in getattr(found, kind)
        ]
        blocks += [f"{heading} ({kind}/):\n{table(rows, '  ')}"] if rows else []
    if findings := [*found.false_accepts, *found.false_rejects, *found.crashes]:
        blocks.append(
            f"Judge each by what your task states. Their folders are in {found.folder}; to repeat "
            f"the first:\n  {findings[0].command}"
        )
    if len(found.files_changed) < found.files:
        blocks.append(f"{len(found.files_changed)} of {found.files:,} files were changed singly.")
    blocks.append(
        f"{found.right_answers:,} right and {found.wrong_answers:,} wrong answers: "
        f"{len(found.false_accepts):,} false accepts, {len(found.false_rejects):,} false rejects, "
        f"{len(found.crashes):,} crashes"
    )
    return "\n\n".join(blocks)
