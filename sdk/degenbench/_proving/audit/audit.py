"""`audit`: giving a checker every trial, and keeping those that it gets wrong."""

import os
import re
import shlex
import stat
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath, existing_folder, require_outside
from degenbench._base.messages import tidy
from degenbench._base.new_folder import new_folder
from degenbench._base.scratch import scratch_folder
from degenbench._base.stored import write_json
from degenbench._model.findings import Mismatch
from degenbench._model.submission import Submission
from degenbench._proving.audit.checker import Checker, Reply
from degenbench._proving.audit.result import Audit, Finding
from degenbench._proving.audit.trials import Change, changes, sample
from degenbench._running.copying import copy_submission
from degenbench._sandbox import best_level
from degenbench._sandbox.program import arguments_of
from degenbench._sandbox.settings import Sandbox

SECONDS = 60


def audit(
    answer: StrPath,
    command: Sequence[StrPath],
    *,
    out: StrPath | None = None,
    odd_files: bool = False,
    sandbox: Sandbox | None = None,
    force: bool = False,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Audit:
    """Try wrong answers and harmless rewrites, all made from the right `answer`, on a checker.

    `command` finds each in `$DEGENBENCH_OUTPUT`, and replies by its exit status or a Harbor reward
    file. A folder for each finding goes into `out`, by default a new temporary folder. `odd_files`
    adds links, FIFOs and oversize files.
    """
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs must be 1 or more, not {jobs}")
    right = existing_folder(answer, "answer").resolve()
    files = _files_of(right, os.fspath(answer))
    checker = Checker(arguments_of(command), sandbox or Sandbox(seconds=SECONDS), Path.cwd())
    trials = list(changes(right, files, odd_files=odd_files))
    found: dict[str, list[Finding]] = {"false_accepts": [], "false_rejects": [], "crashes": []}
    with _kept_in(out, right, force) as (staging, final), ThreadPoolExecutor(jobs or 1) as pool:
        due = _require_a_pass(checker, right)
        try:
            replies = pool.map(partial(_ask, checker, right), trials)
            for done, (trial, reply) in enumerate(zip(trials, replies, strict=True), start=1):
                if kind := _fault(trial, reply, due):
                    name = f"{kind}/{_folder_name(len(found[kind]) + 1, trial)}"
                    _lay_out(right, trial, staging / name)
                    found[kind].append(_finding(kind, trial, reply, final / name, checker))
                if progress:
                    progress(done, len(trials))
        finally:
            checker.stop.set()
            pool.shutdown(cancel_futures=True)
        harmless, is_clean = sum(each.is_harmless for each in trials), not any(found.values())
        result = Audit(
            ok=is_clean,
            right_answers=harmless,
            wrong_answers=len(trials) - harmless,
            files=len(files),
            files_changed=tuple(map(tidy, sample(files))),
            sandbox=best_level(checker.sandbox.level),
            folder=None if is_clean and out is None else str(final),
            false_accepts=tuple(found["false_accepts"]),
            false_rejects=tuple(found["false_rejects"]),
            crashes=tuple(found["crashes"]),
        )
        if result.folder:
            write_json(staging / "audit.json", result)
    return result


def _files_of(answer: Path, shown: str) -> list[str]:
    try:
        files = [entry.path for entry in Submission(answer).walk() if entry.kind == "file"]
    except Mismatch as error:
        raise UsageError(f"cannot read the answer {shown}: {error}") from error
    if not files:
        raise UsageError(f"the answer {shown} holds no file; give the folder of a right answer")
    return sorted(files)


@contextmanager
def _kept_in(out: StrPath | None, answer: Path, force: bool) -> Iterator[tuple[Path, Path]]:
    """The folder to fill, and its later name. One that we chose goes away if it stays empty."""
    final = Path(tempfile.mkdtemp(prefix="degenbench-audit-") if out is None else out).resolve()
    try:
        require_outside(final, answer)
        with new_folder(final, force=force, spare=[answer]) as staging:
            yield staging, final
    finally:
        if out is None:
            with suppress(OSError):
                final.rmdir()


def _require_a_pass(checker: Checker, answer: Path) -> Reply:
    """A checker that cannot run here would seem to refuse every wrong answer."""
    reply = _ask(checker, answer, Change("unchanged", None, lambda folder: None))
    if max(reply.rewards.values()) > 0 if reply.rewards else reply.status == 0 and not reply.crash:
        return reply
    raise UsageError(
        f"the checker does not accept the right answer ({tidy(reply.crash or reply.summary())}); "
        "it must read $DEGENBENCH_OUTPUT and write only below $HOME or $TMPDIR, and it gets "
        "further files and variables with --share and --env"
    )


def _ask(checker: Checker, answer: Path, change: Change) -> Reply:
    with scratch_folder() as work:
        _lay_out(answer, change, work / "output")
        return checker.run(work)


def _lay_out(answer: Path, change: Change, folder: Path) -> None:
    folder.parent.mkdir(exist_ok=True)
    if left_out := copy_submission(Submission(answer), folder):
        raise UsageError(f"cannot copy the answer: {left_out[0]}")
    target = folder / (change.path or "")
    with _writable(target.parent), _writable(target):
        change.apply(target)


@contextmanager
def _writable(path: Path) -> Iterator[None]:
    """A right answer may be read-only, and a checker may mind if that changes."""
    mode = path.lstat().st_mode if os.path.lexists(path) else stat.S_IWUSR
    if not mode & stat.S_IWUSR:
        path.chmod(mode | stat.S_IWUSR)
    yield
    if not mode & stat.S_IWUSR and path.exists() and not path.is_symlink():
        path.chmod(mode)


def _fault(change: Change, reply: Reply, due: Reply) -> str | None:
    if reply.accepts(due):
        return None if change.is_harmless else "false_accepts"
    if reply.crash or (due.rewards and not reply.rewards):
        return "crashes"
    return "false_rejects" if change.is_harmless else None


def _folder_name(number: int, change: Change) -> str:
    words = re.findall(r"\w+", f"{change.path or ''} {change.name}", re.ASCII)
    return "-".join([f"{number:03}", *words])[:100]


def _finding(kind: str, change: Change, reply: Reply, folder: Path, checker: Checker) -> Finding:
    detail = reply.summary()
    if kind == "crashes":
        detail = reply.crash or f"no reward file; {detail}"
    return Finding(
        trial=tidy(change.name),
        path=change.path and tidy(change.path),
        detail=tidy(detail),
        folder=str(folder),
        command=f"DEGENBENCH_OUTPUT={shlex.quote(str(folder))} {shlex.join(checker.argv)}",
    )
