"""What the makers of the steps share: the families' tasks, their texts, and the result."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import degenbench
from degenbench import DegenbenchError, Task
from degenbench.kit import StepDraft, Stream, scratch_folder
from degenbench_chains.salvage.shared import NESTED

Files = dict[str, bytes]

PLAN = "## A plan"
_MOST_DRAWS = 200


@dataclass(frozen=True)
class Stage:
    """A step whose own files are written, and which still lacks what the earlier ones bring."""

    deliver: Callable[[Path], object]
    """Turns the output of the step before into that of this one."""
    blanks: Mapping[str, object] = field(default_factory=dict)
    """For its text in `steps/`."""


def nest(
    family: str,
    preset: str,
    step: StepDraft,
    stream: Stream,
    *,
    material: Mapping[str, bytes] | None = None,
    changes: Mapping[str, object] | None = None,
    fits: Callable[[Task], bool] = lambda task: True,
) -> Task:
    """Make a family's task in the step's private folder, and draw it again until it fits."""
    with scratch_folder() as folder:
        write_files(material or {}, folder)
        parameters = {**(changes or {}), **({"material": str(folder)} if material else {})}
        for _ in range(_MOST_DRAWS):
            task = degenbench.generate(
                family,
                seed=0,
                key=stream.token(64).encode(),
                preset=preset,
                set=parameters,
                condition="guided",
                out=step.private / NESTED,
            )
            if fits(task):
                return task
            shutil.rmtree(task.path)
    raise DegenbenchError(f"none of {_MOST_DRAWS} {family} tasks fits the step {step.name}")


def passage(text: str, start: str, end: str | None = None) -> str:
    """The part of a family's instruction from `start` up to `end`, which must both be there."""
    first = text.index(start)
    return text[first : text.index(end, first) if end else None].strip()


def read_files(folder: Path) -> Files:
    """Those below a folder, by their paths there."""
    paths = sorted(filter(Path.is_file, folder.rglob("*")))
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    """Write them, with the folders that they need."""
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def below(folder: str, files: Mapping[str, bytes]) -> Files:
    """The same files in a folder."""
    return {f"{folder}/{name}": data for name, data in files.items()}
