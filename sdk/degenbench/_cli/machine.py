"""The commands that describe this installation."""

import json
from typing import Annotated

from typer import Argument, Option

import degenbench
from degenbench._base.errors import UsageError
from degenbench._base.messages import table
from degenbench._cli.output import Output
from degenbench._generating.families import describe_family


def families(
    family: Annotated[
        str | None, Argument(metavar="[FAMILY]", help="Show this one's parameters.")
    ] = None,
    *,
    starter: Annotated[
        bool, Option("--starter", help="Print only the variant file to begin with.")
    ] = False,
) -> Output:
    """List the task families, or one family's parameters and a variant file to begin with."""
    if starter and family is None:
        raise UsageError("--starter needs a family, as in: degenbench families FAMILY --starter")
    if family is None:
        found = degenbench.families()
        rows = [
            (each.name, ", ".join(each.presets), "Chain: " * each.is_chain + each.summary)
            for each in found
        ]
        document = {"format": 1, "families": [each.model_dump() for each in found]}
        return Output(document, table([("family", "presets", "task"), *rows]))
    one = describe_family(family)
    heading = (f"{name} (default)" if name == one.default_preset else name for name in one.presets)
    lines = [
        (key, *(json.dumps(preset[key]) for preset in one.presets.values()))
        for key in one.parameters
    ]
    blocks = [
        f"{one.name}: {one.summary}",
        table([("parameter", *heading), *lines]),
        f"A variant file to begin with (degenbench families {one.name} --starter > FILE):",
        one.starter,
    ]
    return Output(
        {"format": 1, **one.model_dump()}, one.starter if starter else "\n\n".join(blocks)
    )


def doctor() -> Output:
    """Say what runs on this machine, and how to get the rest."""
    found = degenbench.doctor()
    rows = [
        ("degenbench", f"{found.version} on Python {found.python}, {found.platform}"),
        ("kernels", ", ".join(f"{job}={kernel}" for job, kernel in found.kernels.items())),
    ]
    for part in (*found.parts, *found.optional):
        ready = f"ready ({found.sandbox})" if part.name == "sandbox" else "ready"
        rows.append((part.name, ready if part.ready else "unavailable"))
        rows += [("", line) for line in part.missing]
    return Output({"format": 1, **found.model_dump()}, table(rows))
