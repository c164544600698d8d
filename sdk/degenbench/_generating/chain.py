"""Writing a chain's steps, and cutting the tasks of each mode from them."""

import re
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import indent
from typing import Any, get_args

from degenbench._base.errors import DegenbenchError, Unavailable, UsageError, unknown
from degenbench._base.folders import remove_tree
from degenbench._base.stored import write_json
from degenbench._base.templates import fill_template
from degenbench._model.cut import Cut, Mode
from degenbench._model.kit import Chain, Draft, Generated, Kit, StepDraft
from degenbench._model.reference import REFERENCE, START, pack
from degenbench._model.registry import kit_of
from degenbench._model.stream import Stream
from degenbench._model.task import STEPS, TASK_FILE, Task
from degenbench._model.variant import Variant
from degenbench.formats import hash_folder

_STEP_NAME = re.compile(r"[a-z0-9_]{1,40}")


@dataclass(frozen=True)
class ChainOptions:
    """What a caller asks of chains. `generate` explains each option."""

    mode: str | None = None
    max_step: int | None = None
    earlier_instructions: bool = False
    step: int | None = None

    def __post_init__(self) -> None:
        if self.mode not in (None, *get_args(Mode)):
            raise unknown("mode", str(self.mode), get_args(Mode))
        for number in (self.max_step, self.step):
            if number is not None and (type(number) is not int or number < 1):
                raise UsageError(f"steps are numbered from 1 up, so there is no step {number!r}")
        if self.mode != "flat" and (self.step or self.earlier_instructions):
            raise UsageError("a single step and the earlier instructions are for the mode flat")

    def __bool__(self) -> bool:
        return bool(self.mode or self.max_step)

    def require_one_task(self) -> None:
        """Refuse options that give several."""
        if self.mode == "flat" and not self.step:
            raise UsageError("each step of a flat chain is a task; name one `step`, or make a set")

    def cuts(self, count: int) -> list[Cut]:
        """The tasks that they make of a chain with `count` steps."""
        if self.mode != "flat":
            return [Cut(max_step=self.max_step)]
        last = min(count, self.max_step or count)
        if self.step and self.step > last:
            raise UsageError(f"this chain ends at step {last}, so it has no step {self.step}")
        return [
            Cut(mode="flat", step=number, earlier_instructions=self.earlier_instructions)
            for number in ([self.step] if self.step else range(1, last + 1))
        ]


def is_chain(family: str) -> bool:
    """One that cannot be loaded is taken for a family, whose user is then told the cause."""
    try:
        return isinstance(kit_of(family), Chain)
    except Unavailable:
        return False


def step_names(family: str, variant: Variant, stream: Stream) -> Sequence[str]:
    """What a chain draws as its steps."""
    kit = kit_of(family)
    names = list(kit.steps(variant, stream)) if isinstance(kit, Chain) else []
    if not names or len({*names}) < len(names) or not all(map(_STEP_NAME.fullmatch, names)):
        raise DegenbenchError(
            f"{family} must draw steps with different names of a-z, 0-9 and _, not {names}"
        )
    return names


def write_steps(
    kit: Kit[Any],
    draft: Draft[Any],
    names: Sequence[str],
    text_of: Callable[[Mapping[str, object]], str],
) -> Generated:
    """Let a chain's generator fill its steps, and complete them."""
    begun, steps = time.time(), list[StepDraft]()
    for number, name in enumerate(names, start=1):
        sides = {
            n: draft.root / STEPS / str(number) / n for n in ("public", "private", "reference")
        }
        for side in sides.values():
            side.mkdir(parents=True)
        steps.append(StepDraft(number=number, name=name, blanks={}, **sides))
    generated = kit.generate(replace(draft, steps=steps))
    if any(draft.public.iterdir()):
        raise DegenbenchError("a chain's public files belong to its steps, not to `draft.public`")
    for step in steps:
        place = {"number": step.number, "earlier": step.number > 1}
        texts = (
            fill_template(__package__, "step.md", place),
            text_of({**generated.blanks, **step.blanks}),
        )
        (step.public / "instruction.md").write_bytes("\n".join(texts).encode())
        if any(step.reference.iterdir()):
            pack(step.reference, step.reference.with_name(REFERENCE), begun=begun)
        elif step is not steps[-1]:
            raise DegenbenchError(
                f"the step {step.name} has no reference for the next to start from"
            )
        remove_tree(step.reference)
    shutil.copytree(steps[0].public, draft.public, dirs_exist_ok=True)
    return generated


def cuts_of(task: Task, options: ChainOptions) -> list[Cut]:
    """The tasks that the options make of a stored one. None, if it is as they ask."""
    if not options:
        return []
    if task.cut is None:
        raise UsageError(f"modes and steps are for chains, and {task.path} is none")
    cuts = options.cuts(len(task.description.steps))
    if cuts == [task.cut] or options == ChainOptions(task.mode):
        return []
    if task.cut != Cut():
        raise UsageError(f"{task.path} is already cut ({task.cut.label}); name the whole chain")
    return cuts


def write_cut(whole: Task, cut: Cut, folder: Path) -> None:
    """Fill an empty folder with a part of a whole chain. Nothing of the later steps is in it."""
    whole.require_intact()
    steps = whole.steps[: cut.step or cut.max_step]
    dropped = tuple(f"{STEPS}/{step.number}/" for step in whole.steps[len(steps) :])
    for name in whole.files:
        if not name.startswith(("public/", *dropped)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(whole.path / name, folder / name)
    first = steps[-1] if cut.mode == "flat" else steps[0]
    public = folder / STEPS / str(first.number) / "public"
    if first.earlier:
        shutil.copy(first.earlier[-1].path / REFERENCE, public / START)
        quoted = [indent(step.instruction, "> ", lambda line: True) for step in first.earlier]
        blanks = {
            "earlier": "\n".join(quoted) if cut.earlier_instructions else "",
            "instruction": first.instruction,
            "start": START,
        }
        (public / "instruction.md").write_bytes(
            fill_template(__package__, "flat.md", blanks).encode()
        )
    shutil.copytree(public, folder / "public")
    changes = {
        "id": cut.name_from(whole.id),
        "instance": cut.name_from(whole.instance),
        "chain": cut,
        "steps": tuple(step.name for step in steps),
        "files": {file.path: file.sha256 for file in hash_folder(folder)},
    }
    write_json(folder / TASK_FILE, whole.description.model_copy(update=changes))
