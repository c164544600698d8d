"""The step `unpack`: the mail, in archives within archives."""

from pathlib import Path

from degenbench.kit import StepDraft, Stream
from degenbench_chains.salvage.generate.stage import PLAN, Files, Stage, nest, passage, read_files
from degenbench_chains.salvage.shared import FOLDERS
from degenbench_kits import archive


def pack(
    step: StepDraft, preset: str, contents: Files, source: str, stream: Stream
) -> tuple[Stage, Files]:
    """Also returns the delivery and its notes. `source` is the TAR in which a solver has those."""
    task, folder = nest("archive", preset, step, stream, material=contents), FOLDERS[step.name]
    files = read_files(task.public)
    del files["instruction.md"]
    rules = passage(task.instruction, "`$DEGENBENCH_INPUT/", PLAN)
    # The family's world watches for escapes while a solver works. Here only the output counts.
    watched = passage(rules, "- Let no member escape", "is no escape.") + " is no escape.\n"
    rules = rules.replace(watched, "").replace("$DEGENBENCH_INPUT/", "files/")

    def deliver(output: Path) -> None:
        (output / folder).mkdir()
        archive.write_answer(task, output / folder)

    blanks = {
        "source": source,
        "rules": rules.replace("$DEGENBENCH_OUTPUT", f"$DEGENBENCH_OUTPUT/{folder}"),
        "plan": passage(task.instruction, PLAN).removeprefix(PLAN).strip(),
    }
    return Stage(deliver, blanks), files
