"""The `eval` command."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import degenbench
from degenbench._base.errors import UsageError
from degenbench._cli import options
from degenbench._cli.output import COMMAND_MARK, Output
from degenbench._cli.progress import progress_bar
from degenbench._cli.solving import described_by
from degenbench._generating.seeds import parse_seeds
from degenbench._harnesses.evaluation.settings import URL_VARIABLE, Budget, Model
from degenbench._sandbox.settings import Sandbox

if TYPE_CHECKING:
    from degenbench._harnesses.evaluation.job import Tally


def _model(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="The model")


def _limit(metavar: str, text: str) -> Any:
    return Option(
        metavar=metavar,
        help=text,
        rich_help_panel="Limits on each attempt, or each step of a chain",
    )


def eval(
    arguments: Annotated[
        list[str],
        Argument(
            metavar="FAMILY_OR_TASKS... [-- COMMAND...]",
            help="Families, `all`, or stored tasks; then an agent program, with {instruction}.",
        ),
    ],
    *,
    out: Annotated[Path, Option(metavar="JOB", help="The job's folder, to write or to resume.")],
    oracle: Annotated[bool, Option("--oracle", help="Run the families' oracles.")] = False,
    attempts: Annotated[int, Option(metavar="N", help="Attempts at each task.")] = 1,
    model: Annotated[str | None, _model("NAME", "As its server knows it.")] = None,
    base_url: Annotated[
        str | None, _model("URL", "The server; by default $OPENAI_BASE_URL.")
    ] = None,
    protocol: Annotated[str, _model("NAME", "tools, text or completion.")] = Model.protocol,
    knowledge: Annotated[
        str, _model("HOW", "auto, chat, likelihood or completion.")
    ] = Model.knowledge,
    sampling: Annotated[list[str] | None, _model("KEY=VALUE", "A field for each request.")] = None,
    prices: Annotated[str | None, _model("IN,OUT", "US dollars for a million tokens.")] = None,
    retries: Annotated[int, _model("N", "Further tries of a call that fails.")] = Model.retries,
    request_timeout: Annotated[float, _model("SECONDS", "For one call.")] = Model.request_seconds,
    max_turns: Annotated[int, _limit("N", "Calls to the model.")] = Budget.turns,
    max_tokens: Annotated[int | None, _limit("N", "Read and written, over all calls.")] = None,
    max_usd: Annotated[
        float | None, _limit("DOLLARS", "Needs --prices, or a server that tells.")
    ] = None,
    timeout: Annotated[float, _limit("SECONDS", "For the whole attempt.")] = Budget.seconds,
    command_timeout: Annotated[
        float, _limit("SECONDS", "For one command.")
    ] = Budget.command_seconds,
    memory: Annotated[str, _limit("SIZE", "Over all processes.")] = f"{Sandbox.memory >> 30}G",
    max_output: Annotated[str, _limit("SIZE", "Written or printed.")] = f"{Sandbox.output >> 30}G",
    refusal: options.RefusalRule = None,
    solver: options.SolverName = None,
    details: options.Details = None,
    sandbox: options.SandboxLevel = "auto",
    env: options.Variables = None,
    share: options.Shared = None,
    network: options.Network = False,
    seeds: options.Seeds = None,
    preset: options.Preset = None,
    settings: options.Settings = None,
    variant: options.VariantFile = None,
    condition: options.ConditionName = "independent",
    key: options.KeyFile = None,
    mode: options.ModeName = None,
    max_step: options.MaxStep = None,
    earlier_instructions: options.EarlierInstructions = False,
    force: Annotated[bool, Option("--force", help="Delete the job, and begin anew.")] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> Output:
    """Put a model or an agent to many tasks, and report. The same command resumes the job."""
    from degenbench._results.report.text import as_terminal_text

    split = [*arguments, COMMAND_MARK].index(COMMAND_MARK)
    served = None
    if model:
        served = Model(
            base_url=base_url or os.environ.get(URL_VARIABLE, ""),
            name=model,
            protocol=protocol,
            knowledge=knowledge,
            sampling=options.parse_pairs(sampling),
            prices=_parse_prices(prices),
            retries=retries,
            request_seconds=request_timeout,
        )
    with progress_bar("evaluating") as advance:
        summary = degenbench.evaluate(
            *arguments[:split],
            out=out,
            model=served,
            base_url=base_url,
            command=arguments[split + 1 :],
            oracle=oracle,
            solver=described_by(solver, details),
            seeds=None if seeds is None else parse_seeds(seeds),
            preset=preset,
            set=options.parse_pairs(settings),
            variant=variant,
            condition=condition,
            key=key,
            mode=mode,
            max_step=max_step,
            earlier_instructions=earlier_instructions,
            attempts=attempts,
            budget=Budget(
                turns=max_turns,
                tokens=max_tokens,
                seconds=timeout,
                usd=max_usd,
                command_seconds=command_timeout,
            ),
            sandbox=Sandbox(
                level=sandbox,
                memory=options.parse_size(memory),
                output=options.parse_size(max_output),
                env=env or (),
                share=share or (),
                network=network,
            ),
            refusal=refusal,
            force=force,
            jobs=options.choose_jobs(jobs, scheduler),
            scheduler=scheduler,
            progress=lambda tally: advance(tally.done, tally.total, _counts(tally)),
        )
    text, found = as_terminal_text(summary), summary.outcomes
    if due := found["unavailable"] + found["unfinished"]:
        text += f"\n\nNot tried: {due:,}. The same command goes on with them."
    return Output(summary, text, 3 if due else 4 if found["error"] + found["unreadable"] else 0)


def _parse_prices(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(each) for each in text.split(",")]
    except ValueError as error:
        raise UsageError(f"--prices takes two numbers such as 0.15,0.60; not {text!r}") from error


def _counts(tally: "Tally") -> str:
    counts = [f"{count:,} {outcome}" for outcome, count in sorted(tally.outcomes.items())]
    return ", ".join([*counts, *([f"${tally.usd:,.2f}"] if tally.usd else [])])
