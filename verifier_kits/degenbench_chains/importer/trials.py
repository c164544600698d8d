"""Trial answers: a step's reference solution, with one thing changed."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from degenbench import DegenbenchError, Task
from degenbench.kit import Step, Stream, Trial
from degenbench_chains.importer.shared import CASES, PROGRAM, Cases

# For each step: a name, the case that must catch it, and what is replaced by what.
_SLIPS = {
    "mbox": [
        ("local_time", "messages", "date = calendar.timegm(", "date = 20700 + calendar.timegm("),
        ("last_mailbox_only", "folders", "messages += read_mbox", "messages[:] = read_mbox"),
        ("stripped", "bytes", "[:-1], date)", ".rstrip(b'\\n') + b'\\n', date)"),
    ],
    "dialects": [
        ("mboxo_as_mboxrd", "quoting", '^>(?=From )"', '^>(?=>*From )"'),
        ("length_ignored", "lengths", 'dialect == "mboxcl2"', "False"),
    ],
    "flags": [
        (
            "first_header_only",
            "headers",
            "values_of(message.data, header))",
            "values_of(message.data, header)[:1])",
        ),
        ("unsorted", "marks", "sorted(message.flags)", "sorted(message.flags)[::-1]"),
    ],
    "duplicates": [
        ("other_copy", "copies", "kept = copies[", "kept = copies[::-1]["),
        (
            "body_stripped",
            "lookalikes",
            'join(kept) + b"\\n\\n" + body',
            "join(kept) + body.strip()",
        ),
    ],
    "reruns": [
        ("no_ledger", "again", "if name in delivered:", "if any(maildir.rglob(f'{name}*')):"),
        ("status_counts", "grown", "identity_of(message)).hex", "message.data).hex"),
    ],
    "resume": [
        ("drafts_dropped", "killed", "            publish(draft)", "            draft.unlink()"),
        (
            "ledger_last",
            "killed",
            "    write(message, draft)\n",
            "    write(message, draft)\n    publish(draft)\n    write(message, draft)\n",
        ),
    ],
    "mh": [("strays_read", "messages", "{suffix}", "{suffix}.*")],
    "emlx": [
        (
            "cut_at_the_plist",
            "bytes",
            "Message(rest[: int(size)]",
            "Message(rest.partition(b'<?xml')[0]",
        )
    ],
    "dates": [("zone_ignored", "spellings", "utctimetuple", "timetuple")],
    "trash": [("in_the_inbox", "deleted", "make_folder(maildir, TRASH)", "maildir")],
    "identity": [
        ("body_ignored", "distinct", 'ids[0] + b"\\n\\n" + body', "ids[0]"),
        ("case_ignored", "distinct", "ids[0] + ", "ids[0].lower() + "),
    ],
}


def trials(task: Task) -> Iterator[Trial]:
    """Each check runs all earlier cases, so a later step's slips take turns."""
    step = Step.of(task)

    def changed(old: str, new: str) -> partial[None]:
        return partial(_deliver, step, old, new)

    turns = Stream(step.read_model(CASES, Cases).domain.encode())
    for name, case, old, new in turns.shuffled(_SLIPS[step.name])[: 1 if step.earlier else None]:
        yield Trial(name, caught_by=f"{step.name}/{case}", change=changed(old, new))
    if step.earlier:
        lazy = changed(
            "    return folders\n", "    return {k: v for k, v in folders.items() if v}\n"
        )
        yield Trial("no_empty_folder", caught_by="mbox/folders", breaks_earlier=True, change=lazy)
    else:
        yield Trial("all_in_cur", change=changed('"new" / name', '"cur" / f"{name}:2,"'))


def _deliver(step: Step, old: str, new: str, submission: Path) -> None:
    step.copy_reference(submission)
    if old not in (program := (submission / PROGRAM).read_text(encoding="utf-8")):
        raise DegenbenchError(f"the reference of {step.name} has no {old!r}")
    (submission / PROGRAM).write_text(program.replace(old, new), encoding="utf-8")
