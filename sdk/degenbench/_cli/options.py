"""Options that several commands share, and their parsers."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from degenbench._base.errors import UsageError
from degenbench._generating.seeds import DEFAULT_SEEDS

_MAKING = "Making tasks"
_CHAINS = "Chains"
_WORKERS = "Workers"

TaskFolder = Annotated[Path, Argument(metavar="TASK", help="A task folder.", show_default=False)]
Force = Annotated[bool, Option("--force", help="Replace what the output folder holds.")]
Preset = Annotated[
    str | None,
    Option(metavar="NAME", help="A preset, or a mix: easy:1,hard:2.", rich_help_panel=_MAKING),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change one parameter.", rich_help_panel=_MAKING),
]
VariantFile = Annotated[
    Path | None, Option(metavar="FILE", help="A TOML file of parameters.", rich_help_panel=_MAKING)
]
ConditionName = Annotated[
    str,
    Option(metavar="NAME", help="independent, guided, knowledge, or all.", rich_help_panel=_MAKING),
]
Seeds = Annotated[
    str | None, Option(metavar="A:B", help="B is excluded.", show_default=DEFAULT_SEEDS)
]
KeyFile = Annotated[
    Path | None, Option(metavar="FILE", help="Key for a held-out set.", rich_help_panel=_MAKING)
]
ModeName = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="sequential, or flat for a task of its own for each step.",
        show_default="sequential",
        rich_help_panel=_CHAINS,
    ),
]
MaxStep = Annotated[
    int | None, Option(metavar="N", help="Leave out the later steps.", rich_help_panel=_CHAINS)
]
OneStep = Annotated[
    int | None, Option(metavar="N", help="With flat: only this step.", rich_help_panel=_CHAINS)
]
EarlierInstructions = Annotated[
    bool,
    Option(
        "--earlier-instructions",
        help="With flat: repeat the instructions of the steps before.",
        rich_help_panel=_CHAINS,
    ),
]
SolverName = Annotated[str | None, Option(metavar="NAME", help="The solver's name in the record.")]
Details = Annotated[
    list[str] | None,
    Option("--describe", metavar="KEY=VALUE", help="Anything else to record of the solver."),
]
SandboxLevel = Annotated[
    str, Option(metavar="LEVEL", help="auto, namespaces, landlock, or none for no isolation.")
]
Variables = Annotated[
    list[str] | None, Option("--env", metavar="NAME", help="Let this variable into the sandbox.")
]
Shared = Annotated[
    list[Path] | None, Option("--share", metavar="PATH", help="Let this folder in, read-only.")
]
Network = Annotated[bool, Option("--network", help="Let the network in.")]
RefusalRule = Annotated[
    str | None, Option(metavar="REGEX", help="Your own rule for a reply that declines.")
]
Jobs = Annotated[
    int | None,
    Option(
        metavar="N",
        help="How many processes to work in.",
        show_default="one a core",
        rich_help_panel=_WORKERS,
    ),
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on this Dask cluster instead.", rich_help_panel=_WORKERS),
]


def choose_jobs(jobs: int | None, scheduler: str | None) -> int | None:
    """Unless told otherwise, a command works on every core that it may use."""
    if jobs is not None or scheduler is not None:
        return jobs
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def parse_pairs(pairs: list[str] | None) -> dict[str, Any]:
    """Read KEY=VALUE options. A value is TOML if it parses as such, and otherwise text."""
    parsed: dict[str, Any] = {}
    for pair in pairs or []:
        key, equals, text = pair.partition("=")
        if not equals or not key.strip():
            raise UsageError(f"expected KEY=VALUE, not {pair!r}")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        parsed[key.strip()] = value if isinstance(value, int | float | str | list | dict) else text
    return parsed


def parse_size(text: str) -> int:
    """Read a number of bytes such as `512M` or `1.5GiB`. Units are powers of 1024."""
    if not (match := re.fullmatch(r"(?i)([0-9]{1,20}(?:\.[0-9]+)?) ?([KMGT]?)i?B?", text.strip())):
        raise UsageError(f"expected a size such as 512M or 4G, not {text!r}")
    return int(float(match[1]) * (1 << 10 * " KMGT".index(match[2].upper() or " ")))
