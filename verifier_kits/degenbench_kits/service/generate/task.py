"""Making a `service` task: the history first, and the backups and faults from it."""

import hashlib
from pathlib import Path

from degenbench import Task
from degenbench.kit import Draft, Generated, Stream, write_json
from degenbench_kits.service.generate import backups, settings
from degenbench_kits.service.generate.history import History
from degenbench_kits.service.shared import files
from degenbench_kits.service.shared.files import Fault
from degenbench_kits.service.shared.machine import NEEDS, postgres_versions
from degenbench_kits.service.variant import ServiceVariant

_TO_THE_END = (
    "Bring back all records as they were after the last transaction that was committed. Whatever\n"
    "had been deleted by then was meant to be."
)
_TO_THE_DELETE = (
    "Shortly before, somebody had run a `DELETE` by hand that removed many notes at once. Bring\n"
    "back all records as they were just before it. Only sessions changed afterwards."
)


def generate(draft: Draft[ServiceVariant]) -> Generated:
    """Write the backups, the configuration and the truth."""
    for need in NEEDS:
        need.require()
    variant, stream, root = draft.variant, draft.stream, draft.root
    major, drawing = max(postgres_versions()), stream.fork("faults")
    faults = tuple(sorted(drawing.sample(variant.faults, drawing.between(*variant.fault_count))))
    customs = settings.draw_customizations(stream.fork("customs"))
    setup = settings.draw_setup(stream.fork("settings"), customs)
    history = History(variant, faults, setup, customs.roles, stream.fork("history"))
    password = None if "credential" in faults else setup.sound["password"]
    customs = customs.model_copy(update={"password": password, "last_ids": history.ahead})
    folder = root / files.BACKUPS
    recovery = _back_up(folder, history, faults, customs, major, stream.fork("backups"))
    uploads = [day.uploads for day in history.days]
    read_only = "permissions" in faults
    backups.write_uploads(folder, uploads, setup.sound["uploads"], read_only=read_only)
    (draft.public / "etc").mkdir()
    for path, text in settings.render(setup, faults).items():
        (draft.public / path).write_bytes(text.encode())
    truth = files.Truth(
        postgres=major,
        faults=faults,
        setup=setup,
        visitor=history.visitor,
        tester=history.tester,
        rows={table: tuple(rows.values()) for table, rows in history.rows.items()},
        digests={
            key: hashlib.sha256(data).hexdigest()
            for day in history.days
            for key, data in day.uploads.items()
        },
        customs=customs,
    )
    prefix, tester = setup.sound["prefix"], history.tester
    facts = files.Facts(prefix=prefix, account=tester.name, password=tester.password)
    write_json(root / files.FACTS, facts)
    write_json(root / files.TRUTH, truth)
    write_json(root / files.RECOVERY, recovery)
    goal = _TO_THE_DELETE if "bad_delete" in faults else _TO_THE_END
    blanks = {"prefix": prefix, "postgres": str(major), "goal": goal}
    return Generated(blanks=blanks, tools={"postgresql": str(major)})


def secrets(task: Task) -> dict[str, bytes]:
    """The records are in the backups. The password with which the checker logs in is not."""
    visitor = task.read_model(files.TRUTH, files.Truth).visitor
    return {"the checker's password": visitor.password.encode()}


def _back_up(
    folder: Path,
    history: History,
    faults: tuple[Fault, ...],
    customs: files.Customizations,
    major: int,
    stream: Stream,
) -> files.Recovery:
    """Exactly one base backup is both intact and early enough, and it may be any of them."""
    is_late = "bad_delete" in faults and "corrupt_backup" not in faults and stream.chance(0.5)
    if is_late:
        history.put_off_last_backup()
    made = backups.back_up_history(history.days, customs, major)
    newest = max(made.bases)
    usable = stream.choice((1, 2, 2, 2)) if is_late or "corrupt_backup" in faults else newest
    damaged = tuple(n for n in made.bases if n != usable and not (is_late and n == newest))
    for number in damaged:
        _, _, email, _ = history.rows["users"][history.visitor.id]
        made.bases[number].corrupt(email)
    if "stale_pid" in faults:
        for base in made.bases.values():
            base.leave_pid_file()
    backups.write_database(folder, made)
    if "bad_delete" in faults:
        return files.Recovery(backup=usable, stop_before=made.bulk_deletion, damaged=damaged)
    return files.Recovery(
        backup=usable, stop_before=None, purge=made.bulk_deletion, damaged=damaged
    )
