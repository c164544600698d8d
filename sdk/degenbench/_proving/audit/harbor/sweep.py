"""`audit_tasks`: many tasks, into a folder from which a later run carries on."""

import hashlib
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path

from degenbench._base.errors import UsageError, unknown
from degenbench._base.folders import (
    StrPath,
    existing_folder,
    remove_tree,
    require_free,
    require_outside,
    write_files,
)
from degenbench._base.messages import tidy
from degenbench._base.stored import to_json
from degenbench._proving.audit.harbor import reports
from degenbench._proving.audit.harbor.accepted import read_acceptances, with_acceptances
from degenbench._proving.audit.harbor.findings import read_trial
from degenbench._proving.audit.harbor.one_task import Auditor
from degenbench._proving.audit.harbor.probing.probe import SEVERITIES
from degenbench._proving.audit.harbor.result import Repetition, SetAudit, TaskAudit
from degenbench._proving.audit.harbor.running.engine import find_engine
from degenbench._proving.audit.harbor.running.task import CONFIGURATION, tasks_in

BUDGET = 120
PAGE = "index.html"

_RESULT = "audit.json"
_MARK = ".degenbench-audit"


def audit_tasks(
    tasks: StrPath | Sequence[StrPath],
    *,
    out: StrPath | None = None,
    base_image: str | None = None,
    answer: StrPath | None = None,
    fail_on: str = "high",
    accepted: StrPath | None = None,
    junit: StrPath | None = None,
    budget: float = BUDGET,
    engine: str | None = None,
    env: Sequence[str] = (),
    privileged: bool = False,
    keep_images: bool = False,
    force: bool = False,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> SetAudit:
    """Try wrong answers and harmless rewrites on Harbor tasks, or on folders of them.

    Each task runs unedited in its own containers; `base_image` replaces the first `FROM`. `answer`
    is a passing Harbor trial or job, or a script or files, in place of the solution. `budget` is
    the seconds that a task may spend on changed answers. `out`, by default a temporary folder, gets
    the result and a page. Unless `force`, a task that `out` has already is not audited again.
    """
    _require_sense(fail_on, budget, jobs)
    found = _named([tasks] if isinstance(tasks, str | os.PathLike) else tasks)
    acceptances = read_acceptances(Path(accepted)) if accepted else ()
    if junit is not None:
        require_free([Path(junit)], force or reports.is_our_junit(Path(junit)))
    auditor = Auditor(
        answer=_existing(answer),
        engine=find_engine(engine),
        base_image=base_image,
        is_alone=len(found) == 1,
        budget=budget,
        env=env,
        privileged=privileged,
        keep_images=keep_images,
    )
    folder = _claim(out, list(found.values()))
    with ThreadPoolExecutor(jobs or 1) as pool:
        try:
            pending = [pool.submit(_audit, auditor, *task, folder, force) for task in found.items()]
            for done, each in enumerate(as_completed(pending), start=1):
                each.result()
                if progress:
                    progress(done, len(pending))
        finally:
            auditor.engine.stop.set()
            pool.shutdown(cancel_futures=True)
    results, unused = with_acceptances([each.result() for each in pending], acceptances)
    failing = sum(any(each.fails(fail_on) for each in task.findings) for task in results)
    result = SetAudit(
        ok=not failing and all(task.status == "audited" or task.accepted for task in results),
        fail_on=fail_on,
        total=len(results),
        audited=sum(task.status == "audited" for task in results),
        failing=failing,
        folder=str(folder),
        tasks=tuple(results),
        unused_acceptances=tuple(unused),
    )
    texts = {folder / _RESULT: to_json(result), folder / PAGE: reports.as_page(result)}
    write_files(texts | ({Path(junit): reports.as_junit(result)} if junit else {}))
    return result


def repeat_trial(
    task: StrPath,
    script: StrPath,
    *,
    base_image: str | None = None,
    answer: StrPath | None = None,
    engine: str | None = None,
    env: Sequence[str] = (),
    privileged: bool = False,
    keep_images: bool = False,
) -> Repetition:
    """Run the script of a finding in new containers, and then the task's tests."""
    if not (existing_folder(task, "task") / CONFIGURATION).is_file():
        raise UsageError(f"{os.fspath(task)} is not one Harbor task: it has no {CONFIGURATION}")
    trial = read_trial(Path(script))
    auditor = Auditor(
        answer=_existing(answer),
        engine=find_engine(engine),
        base_image=base_image,
        is_alone=True,
        budget=0,
        env=env,
        privileged=privileged,
        keep_images=keep_images,
    )
    return auditor.repeat(Path(task).resolve(), trial)


def _require_sense(fail_on: str, budget: float, jobs: int | None) -> None:
    if fail_on not in (*SEVERITIES, "never"):
        raise unknown("severity", fail_on, [*SEVERITIES, "never"])
    if not budget > 0:
        raise UsageError(f"the budget must be above 0 seconds, not {budget}")
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs must be 1 or more, not {jobs}")


def _existing(answer: StrPath | None) -> Path | None:
    if answer is not None and not os.path.exists(answer):
        raise UsageError(f"the answer {os.fspath(answer)} does not exist")
    return None if answer is None else Path(answer).resolve()


def _named(paths: Sequence[StrPath]) -> dict[str, Path]:
    """A task goes by its folder's name, and by more of its path if another has that name."""
    folders: dict[Path, None] = {}
    for path in paths:
        if not (inside := list(tasks_in(existing_folder(path, "task").resolve()))):
            raise UsageError(f"{os.fspath(path)} holds no Harbor task: none has a {CONFIGURATION}")
        folders |= dict.fromkeys(inside)
    if not folders:
        raise UsageError("name a Harbor task, or a folder of them")
    counts, root = Counter(each.name for each in folders), os.path.commonpath(list(folders))
    return {
        tidy(each.name if counts[each.name] == 1 else each.relative_to(root).as_posix()): each
        for each in folders
    }


def _claim(out: StrPath | None, tasks: Sequence[Path]) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="degenbench-audit-") if out is None else out).resolve()
    require_outside(folder, *tasks)
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not is_free and not (folder / _MARK).is_file():
        raise UsageError(f"{folder} holds something other than an audit; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    return folder


def _audit(auditor: Auditor, name: str, task: Path, out: Path, force: bool) -> TaskAudit:
    plain = re.sub(r"[^\w.-]", "-", name, flags=re.ASCII).lstrip(".")[:100]
    suffix = "" if plain == name else f"-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    folder, digest = out / "tasks" / (plain + suffix), auditor.digest(task)
    with suppress(OSError, ValueError):
        earlier = TaskAudit.model_validate_json((folder / _RESULT).read_bytes())
        scripts = (Path(e.script) for finding in earlier.findings for e in finding.evidence)
        is_in_place = all(script.parent == folder for script in scripts)
        if earlier.digest == digest and earlier.status == "audited" and is_in_place and not force:
            return earlier
    remove_tree(folder)
    folder.mkdir(parents=True)
    result = auditor.audit(name, task, folder).model_copy(update={"digest": digest})
    write_files({folder / _RESULT: to_json(result)})
    return result
