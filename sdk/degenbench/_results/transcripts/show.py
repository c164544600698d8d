"""`show` and `diff_runs`: from stored runs to transcripts and pages."""

from pathlib import Path

from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath, require_free, write_files
from degenbench._model.task import Task, as_task
from degenbench._results.readers.run_result import RunResult
from degenbench._results.transcripts.difference import RunDifference, difference_of
from degenbench._results.transcripts.finding import find_run
from degenbench._results.transcripts.reading import made_public, record_of, transcript_of
from degenbench._results.transcripts.transcript import Transcript
from degenbench._results.viewer.page import as_page


def show(
    run: StrPath,
    *,
    task: Task | StrPath | None = None,
    public: bool = False,
    html: StrPath | None = None,
    force: bool = False,
) -> Transcript:
    """Every step of a run, a Harbor trial, an Inspect sample or a verifiers trace.

    Of several in one place, `PATH:N` is the Nth. `task` gives the instruction to a run that lacks
    it, `public` leaves out what is private, and `html` is a page to write.
    """
    require_free([Path(html)] if html else [], force)
    found = find_run(run)
    transcript = transcript_of(found, task_of(found, task).instruction if task else "")
    if public:
        transcript = made_public(transcript, is_secret=_is_secret(found))
    _write(html, "run?id=0", transcript)
    return transcript


def diff_runs(
    first: StrPath, second: StrPath, *, html: StrPath | None = None, force: bool = False
) -> RunDifference:
    """Align two runs, named as for `show`, and say where they part and what else differs."""
    require_free([Path(html)] if html else [], force)
    one, other = (transcript_of(find_run(each)) for each in (first, second))
    _write(html, "compare?a=0&b=1", one, other)
    return difference_of(one, other)


def task_of(run: RunResult, task: Task | StrPath) -> Task:
    """Refuse any task but the run's own."""
    task = as_task(task)
    if task.id != run.task:
        raise UsageError(
            f"{run.name} is a run of the task {run.task}, and {task.path} is {task.id}"
        )
    return task


def _is_secret(run: RunResult) -> bool:
    """A harness's log does not say whether its task had a key, so it may have had."""
    record = record_of(run)
    if record is None:
        return True
    return not record.task.rebuildable or "oracle_version" in record.configuration


def _write(html: StrPath | None, home: str, *transcripts: Transcript) -> None:
    if html:
        data = {"home": home, "visibility": transcripts[0].visibility}
        details = {n: each.model_dump_json() for n, each in enumerate(transcripts)}
        write_files({Path(html): as_page(data, details)})
