"""The commands that look at one run: `show` and `replay`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import degenbench
from degenbench._cli.options import Force, Network, SandboxLevel, Shared, Variables
from degenbench._cli.output import Output
from degenbench._cli.transcript_text import replay_text, transcript_text
from degenbench._model.verdict import EXIT_CODES
from degenbench._sandbox.settings import Sandbox

Run = Annotated[
    Path,
    Argument(
        metavar="RUN", help="A run, Harbor trial, Inspect log or traces.jsonl; PATH:N for the Nth."
    ),
]
Page = Annotated[Path | None, Option(metavar="FILE", help="Also write it as one page.")]
ReplacePage = Annotated[bool, Option("--force", help="Replace that file.")]


def show(
    run: Run,
    *,
    task: Annotated[
        Path | None, Option("--task", metavar="TASK", help="For a run that lacks its instruction.")
    ] = None,
    public: Annotated[bool, Option("--public", help="Leave out what is private.")] = False,
    html: Page = None,
    force: ReplacePage = False,
) -> Output:
    """Show every step of a run, what its world saw, its files and its checks."""
    transcript = degenbench.show(run, task=task, public=public, html=html, force=force)
    return Output(transcript, transcript_text(transcript))


def replay(
    run: Run,
    *,
    task: Annotated[Path, Option("--task", metavar="TASK", help="The run's task.")],
    out: Annotated[Path, Option(metavar="NEW", help="The run folder to write.")],
    pause: Annotated[
        float, Option(metavar="SECONDS", help="The longest pause to keep between two commands.")
    ] = 2,
    sandbox: SandboxLevel = "auto",
    env: Variables = None,
    share: Shared = None,
    network: Network = False,
    force: Force = False,
) -> Output:
    """Run a run's commands again in a fresh world, and say whether the verdict is the same."""
    limits = Sandbox(level=sandbox, env=env or (), share=share or (), network=network)
    found = degenbench.replay(run, task=task, out=out, sandbox=limits, pause=pause, force=force)
    verdict = found.record.verdict
    code = EXIT_CODES[verdict.outcome] if verdict.reward is None else int(not found)
    return Output(found, replay_text(found, out), code)
