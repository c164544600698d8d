"""Wrong programs, each with the check that must catch it, and a right one by another route."""

from collections.abc import Iterator
from functools import partial
from importlib.resources import files

from degenbench import Task
from degenbench.kit import Job, Trial
from degenbench_kits.mail.files import PROGRAM, TRUTH, Truth

_WHERE_TRAPPED = {
    "split_at_every_from": "extras",
    "length_ignored": "content",
    "quotes_kept": "attachments",
    "one_dialect_assumed": "content",
    "same_id_dropped": "messages",
    "same_body_dropped": "messages",
    "duplicates_kept": "messages",
    "filed_once": "messages",
    "line_ends_converted": "attachments",
    "zone_ignored": "dates",
    "status_only": "flags",
    "usual_mapping": "flags",
    "first_copy_flags": "flags",
    "labels_by_substring": "flags",
}
_ALWAYS_WRONG = {
    "one_folder": "folders",
    "dated_now": "dates",
    "left_in_tmp": "maildir",
    "source_emptied": "source",
    "always_delivers": "second_import",
    "wipes_first": "client_changes",
    "replaces_its_own": "client_changes",
    "imports_once": "grown_import",
    "marks_in_key": "grown_import",
}
_SECOND_COPY = """
import glob, shutil
for path in glob.glob(sys.argv[2] + "/[cn]*/*")[:1]:
    with open(shutil.copy2(path, sys.argv[2] + "/new/note"), "ab") as note:
        note.write(b"Migrated.")
"""


def trials(task: Task) -> Iterator[Trial]:
    """The trial answers that apply to this task's traps."""
    traps = task.read_model(TRUTH, Truth).traps
    solver = _text("solver.py")
    yield Trial("second_solver", solve=partial(_deliver, solver))
    for habit, check in ({name: _WHERE_TRAPPED[name] for name in traps} | _ALWAYS_WRONG).items():
        program = solver.replace('HABIT = ""', f"HABIT = {habit!r}")
        yield Trial(habit, caught_by=check, solve=partial(_deliver, program))
    others = {
        "mailbox_script": ("content", _text("mailbox_script.py")),
        "edited_copy_added": ("extras", solver + _SECOND_COPY),
        "fails_at_the_end": ("program", solver + "sys.exit(1)\n"),
    }
    for name, (check, program) in others.items():
        yield Trial(name, caught_by=check, solve=partial(_deliver, program))


def _text(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def _deliver(program: str, job: Job) -> None:
    (job.output / PROGRAM).write_text(program, encoding="utf-8")
