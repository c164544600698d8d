"""The step `restore`: a service that lacks two facts, which only the mail has."""

import re

from degenbench.kit import StepDraft, Stream
from degenbench_chains.salvage.generate.stage import PLAN, Stage, nest, passage
from degenbench_kits import service


def lose_service(
    step: StepDraft, preset: str, keeper: str, stream: Stream, *, undoes_deletion: bool
) -> tuple[Stage, str]:
    """Also returns the pepper, which is struck from the configuration."""
    variant = service.KIT.presets[preset]
    others: list[str] = [fault for fault in variant.faults if fault != "bad_delete"]
    # Without this fault the WAL has such a deletion too, but one that was meant.
    faults = stream.sample(others, stream.between(*variant.fault_count))
    faults += ["bad_delete"] * undoes_deletion
    changes = {"faults": faults, "fault_count": len(faults)}
    task = nest("service", preset, step, stream, changes=changes)
    settings = task.public / "etc/daybook.conf"
    (pepper,) = re.findall(r"(?m)^pepper = (\w+)$", text := settings.read_text(encoding="utf-8"))
    settings.write_text(text.replace(f" {pepper}", ""), encoding="utf-8")
    for name in ("backups", "site.json"):
        (task.public / name).rename(step.public / name)
    # The world lays its own copy out.
    (step.public / "etc").mkdir()
    for path in settings.parent.iterdir():
        (step.public / "etc" / path.name).write_bytes(path.read_bytes())
    blanks = {
        "keeper": keeper,
        "postgres": task.tools["postgresql"],
        "rules": passage(task.instruction, "## What you have", PLAN),
        "plan": passage(task.instruction, PLAN).removeprefix(PLAN).strip(),
    }
    return Stage(lambda output: None, blanks), pepper
