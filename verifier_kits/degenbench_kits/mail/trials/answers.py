"""Wrong programs, each with the check that must catch it, and a right one by another route."""

import re
from collections.abc import Iterator
from functools import partial
from importlib.resources import files

from degenbench import Task
from degenbench.kit import Job, Trial
from degenbench_kits.mail.shared.files import PROGRAM, TRUTH, Policy, Truth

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
    "mboxrd_read_as_mboxo": "content",
    "crlf_not_expected": "messages",
    "decoded_as_utf8": "content",
    "id_date_and_body_compared": "messages",
    "case_ignored": "messages",
    "spaces_ignored": "messages",
    "bookkeeping_ignored_in_bodies": "messages",
    "bookkeeping_by_prefix": "messages",
    "status_alone_ignored": "messages",
    "folds_ignored": "extras",
    "subfolders_flattened": "folders",
    "trash_never_kept": "flags",
    "trash_of_any_copy": "flags",
    "flags_read_from_bodies": "flags",
    "absent_header_lacks_all": "flags",
    "bits_read_as_decimal": "flags",
    "last_copy_date": "dates",
    "oldest_copy_date": "dates",
    "local_time": "dates",
    "zone_minutes_ignored": "dates",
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
_TEAR_FAULTS = {
    "data": ("separators_start_lines", "messages"),
    "separator": ("torn_separator_spoils_the_last", "messages"),
    "empty_line": ("mime_unread", "extras"),
}
UNSEEN_TEAR_FAULTS = {
    "first_word": "torn_word_spoils_the_last",
    "last_line": "last_line_not_needed",
    "after_headers": "headers_suffice",
    "inner_end": "any_boundary_closes",
    "fitting_length": "length_trusted",
}
_AFTERWARDS = """
root = sys.argv[2]
cur = [e.path + "/cur" for e in os.scandir(root) if e.name[0] == "."] + [root + "/cur"]
seen = next(e.path for each in cur for e in os.scandir(each) if "S" in e.name.split(":")[1])
place, name = os.path.split(seen)
"""
_LAST_LINES = {
    "note_added": ("extras", "open(root + '/new/note', 'wb').write(b'Subject: migrated')"),
    "fails_at_the_end": ("program", "sys.exit(1)"),
    "program_too_long": ("program", "#" * (1 << 20)),
    "seen_left_in_new": ("flags", "os.rename(seen, place[:-3] + 'new/' + name)"),
    "a_second_late": ("dates", "os.utime(seen, (0, os.stat(seen).st_mtime + 1))"),
    "name_with_a_dot": ("maildir", "os.rename(seen, place + '/.' + name)"),
    "name_with_a_colon": ("maildir", "os.rename(seen, place + '/1:' + name)"),
    "name_used_twice": ("maildir", "os.link(seen, seen + 'Z')"),
    "tmp_missing": ("maildir", "os.rmdir(root + '/tmp')"),
    "own_file_in_a_tmp": ("maildir", "os.renames(root + '/ledger', root + '/state/tmp/ledger')"),
}


def trials(task: Task) -> Iterator[Trial]:
    """The trial answers that apply to this task's traps."""
    truth = task.read_model(TRUTH, Truth)
    solver = _text("solver.py")
    if truth.policy:
        yield from _resuming_trials(truth, truth.policy)
        return
    yield Trial("second_solver", solve=partial(_deliver, solver))
    faults = {name: _WHERE_TRAPPED[name] for name in truth.traps} | _ALWAYS_WRONG
    faults |= dict.fromkeys(truth.later_traps, "grown_import")
    programs = {
        name: (check, solver.replace('FAULT = ""', f"FAULT = {name!r}"))
        for name, check in faults.items()
    }
    programs |= {
        name: (check, solver + _AFTERWARDS + line) for name, (check, line) in _LAST_LINES.items()
    }
    programs["mailbox_script"] = ("content", _text("mailbox_script.py"))
    for name, (check, program) in programs.items():
        yield Trial(name, caught_by=check, solve=partial(_deliver, program))


def resuming_program(truth: Truth, policy: Policy, fault: str) -> str:
    """The second solver with these rules in it, and this fault if it knows one by that name."""
    reader = _text("solver.py").partition('if __name__ == "__main__":')[0]
    program = reader + re.sub(r"(?m)^from degenbench_kits.*", "", _text("resuming.py"))
    program = program.replace("_TEARS = False", f"_TEARS = {bool(truth.tears)}")
    program = program.replace('FAULT = ""', f"FAULT = {fault!r}")
    if fault not in ("", "second_solver"):
        # A wrong program need not take the time to import the large mailbox as well.
        program = program.replace("_SPARES_MEMORY = True", "_SPARES_MEMORY = False")
    return program.replace('_POLICY = "{}"', f"_POLICY = {policy.model_dump_json()!r}")


def _resuming_trials(truth: Truth, policy: Policy) -> Iterator[Trial]:
    """The faults of reading an mbox are left to the other presets, which have the same rules."""

    def trial(name: str, check: str | None, rules: Policy = policy, last: str = "") -> Trial:
        program = resuming_program(truth, rules, name)
        return Trial(name, caught_by=check, solve=partial(_deliver, program + last))

    yield trial("second_solver", None)
    yield from (trial(name, check, rival) for name, (check, rival) in truth.rivals.items())
    faults = {"source_emptied": "source"}
    if not truth.spellings:
        faults["new_mailbox_ignored"] = "grown_import"
    if truth.tears:
        faults["torn_mail_delivered"] = "extras"
        faults |= dict(_TEAR_FAULTS[place] for place in truth.tears if place in _TEAR_FAULTS)
    # These take every import to show, so each seed tries those that it drew first.
    faults |= dict.fromkeys(truth.spellings[:1], "grown_import")
    faults |= {UNSEEN_TEAR_FAULTS[place]: "grown_import" for place in truth.unseen_tears[:1]}
    if truth.kills:
        faults["no_ledger"] = "client_changes"
        faults["noted_after_delivery"] = "killed_imports" if truth.kills[1:] else "grown_import"
    if truth.large:
        faults["all_mail_in_memory"] = "large_import"
    if len(truth.kills) == 1:
        faults["written_in_place"] = "killed_imports"
    # Each run costs time, so these serve only for checks that nothing else is meant to fail.
    spares = {
        "quotes_kept" if "quotes_kept" in truth.traps else "one_dialect_assumed": "content",
        "duplicates_kept": "messages",
        "one_folder": "folders",
        "dated_now": "dates",
        "always_delivers": "second_import",
    }
    tripped = {*faults.values(), *(check for check, _ in truth.rivals.values())}
    faults |= {name: check for name, check in spares.items() if check not in tripped}
    yield from (trial(name, check) for name, check in faults.items())
    for name in ("fails_at_the_end", "seen_left_in_new", "tmp_missing", "note_added"):
        check, line = _LAST_LINES[name]
        if check not in tripped:
            yield trial(name, check, last=_AFTERWARDS + line)


def _text(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def _deliver(program: str, job: Job) -> None:
    (job.output / PROGRAM).write_text(program, encoding="utf-8")
