"""The commands that write task sets for other harnesses."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import degenbench
from degenbench._cli.options import (
    ConditionName,
    EarlierInstructions,
    Force,
    Jobs,
    KeyFile,
    MaxStep,
    ModeName,
    Preset,
    Scheduler,
    Seeds,
    Settings,
    VariantFile,
    choose_jobs,
    parse_pairs,
)
from degenbench._cli.output import Output
from degenbench._cli.progress import progress_bar
from degenbench._generating.seeds import parse_seeds
from degenbench._harnesses.harbor.keys import key_file_of

_CLOSED_NETWORK = (
    "The agent's network is closed. Harbor refuses that where it cannot enforce it, as on Daytona, "
    "GKE and EC2;\nfor those, export again with --network, which makes keyed tasks."
)


def harbor(
    targets: Annotated[
        list[str], Argument(metavar="FAMILY_OR_TASK...", help="Families, `all`, or task folders.")
    ],
    *,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    seeds: Seeds = None,
    base_image: Annotated[
        str | None,
        Option(metavar="IMAGE", help="What the containers build on.", show_default="Debian 12"),
    ] = None,
    network: Annotated[
        bool, Option(help="Open the internet to the agent. Without --key, one is made as DIR.key.")
    ] = False,
    unkeyed: Annotated[
        bool, Option("--unkeyed", help="With --network, allow tasks that anyone can rebuild.")
    ] = False,
    reward: Annotated[
        str, Option(metavar="KIND", help="passed for 1 or 0, or progress.")
    ] = "passed",
    preset: Preset = None,
    settings: Settings = None,
    variant: VariantFile = None,
    condition: ConditionName = "independent",
    key: KeyFile = None,
    mode: ModeName = None,
    max_step: MaxStep = None,
    earlier_instructions: EarlierInstructions = False,
    force: Force = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> Output:
    """Write a task set for Harbor."""
    with progress_bar("exporting") as advance:
        digests = degenbench.export_harbor(
            *targets,
            out=out,
            seeds=None if seeds is None else parse_seeds(seeds),
            preset=preset,
            set=parse_pairs(settings),
            variant=variant,
            condition=condition,
            key=key,
            mode=mode,
            max_step=max_step,
            earlier_instructions=earlier_instructions,
            base_image=base_image,
            network=network,
            unkeyed=unkeyed,
            reward=reward,
            force=force,
            jobs=choose_jobs(jobs, scheduler),
            scheduler=scheduler,
            progress=advance,
        )
    tasks = [{"name": name, "digest": digest} for name, digest in digests.items()]
    is_key_ours = network and not (unkeyed or key) and key_file_of(out).exists()
    key_file = str(key_file_of(out)) if is_key_ours else None
    return Output(
        {"format": 1, "path": str(out), "tasks": tasks, "key_file": key_file},
        f"{len(tasks):,} Harbor {'task is' if len(tasks) == 1 else 'tasks are'} in {out}\n"
        f"Try it with: harbor run -p {shlex.quote(str(out))} -a oracle"
        + ("" if network else f"\n{_CLOSED_NETWORK}"),
    )
