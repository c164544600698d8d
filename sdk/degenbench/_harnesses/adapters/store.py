"""The folder in which an adapter keeps tasks and runs, out of the harness's logs."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from degenbench._base.errors import DegenbenchError, UsageError
from degenbench._base.folders import StrPath, remove_tree, unfinished_in
from degenbench._base.messages import tidy
from degenbench._generating.generate import build
from degenbench._generating.recipe import Recipe, TaskOptions, cases_of, make_recipes
from degenbench._generating.seeds import chosen_seeds, parse_seeds
from degenbench._generating.task_set import family_names
from degenbench._model.task import TASK_FILE, Task
from degenbench._model.task_cache import load_once
from degenbench._model.verdict import Verdict
from degenbench._results.regrading.stored_run import Skip, StoredRun
from degenbench._sandbox.settings import Sandbox
from degenbench._sandbox.view import require_unseen

DEFAULT_FOLDER = "degenbench-out"

_ESSENCE = ("public/instruction.md", "private/truth.json")


class Store:
    """`tasks/NAME` and `runs/NAME`. Names are opaque, so a harness may log them."""

    def __init__(self, folder: StrPath) -> None:
        self.path = Path(folder).resolve()

    def make_tasks(
        self, families: str | Sequence[str], seeds: str | Iterable[int], options: TaskOptions
    ) -> Iterator[Task]:
        """Generate lazily, and seed by seed, so that the first few tasks cover all families."""
        recipes = make_recipes(family_names(families), options)
        chosen = _seeds(seeds)
        self._prepare()
        return (self._make(*case) for case in cases_of(recipes, chosen))

    def task(self, task_id: str, digest: str) -> Task:
        """A task that `make_tasks` made, perhaps in another process."""
        return load_once(str(self._task_folder(task_id, digest)))

    def new_run_name(self, task: Task) -> str:
        """Each attempt has a run of its own."""
        return f"{task.family}-{task.id}-{os.urandom(6).hex()}"

    def run_folder(self, name: str) -> Path:
        """Names come back from logs, so they are not trusted to stay inside."""
        return self.path / "runs" / os.path.basename(name)

    def check_again(self, run_name: str, sandbox: Sandbox) -> Verdict:
        """Today's verdict on a stored run, which is left as it is."""
        folder = self.run_folder(run_name)
        if not folder.is_dir():
            return Verdict(outcome="unavailable", reason=tidy(f"no run at {folder}; set `out`"))
        try:
            run = StoredRun.read(str(folder))
            return run.check(self.task(run.record.task.id, run.record.task.digest), sandbox)
        except Skip as skip:
            return skip.verdict()
        except DegenbenchError as error:
            return Verdict(outcome="error", reason=tidy(str(error)))

    def _prepare(self) -> None:
        require_unseen(self.path)
        for name in ("tasks", "runs"):
            (self.path / name).mkdir(0o700, parents=True, exist_ok=True)

    def _make(self, recipe: Recipe, seed: int) -> Task:
        staging = unfinished_in(self.path / "tasks")
        try:
            task = build(recipe, seed, staging)
            if twin := self._twin_of(task):
                return twin
            target = self._task_folder(task.id, task.digest)
            try:
                staging.rename(target)
            except OSError:
                # An earlier evaluation, or one beside this, has made the very same task.
                if not (target / TASK_FILE).exists():
                    raise
        finally:
            remove_tree(staging)
        return self.task(task.id, task.digest)

    def _twin_of(self, task: Task) -> Task | None:
        """Where outside tools never give the same bytes twice, evaluations still share one task."""
        for folder in sorted((self.path / "tasks").glob(f"{task.id}-*")):
            with suppress(DegenbenchError):
                earlier = load_once(str(folder))
                if all(earlier.files.get(name) == task.files.get(name) for name in _ESSENCE):
                    earlier.require_intact()
                    return earlier
        return None

    def _task_folder(self, task_id: str, digest: str) -> Path:
        return self.path / "tasks" / os.path.basename(f"{task_id}-{digest[:12]}")


def _seeds(seeds: str | Iterable[int]) -> Sequence[int]:
    if isinstance(seeds, int):
        raise UsageError(
            f"seeds is A:B or a list, not the number {seeds}; YAML reads a bare 10:20 as the "
            """number 620, so quote it: -T 'seeds="10:20"'"""
        )
    given = parse_seeds(seeds) if isinstance(seeds, str) else seeds
    # Tasks are made on demand, so a range may be of any length.
    return given if isinstance(given, range) and given else chosen_seeds(given)
