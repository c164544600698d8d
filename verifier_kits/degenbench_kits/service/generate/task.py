"""Making a `service` task: the history first, and the backups and faults from it."""

import hashlib
from dataclasses import dataclass

from degenbench import Task
from degenbench.kit import Draft, Generated, Stream, write_json
from degenbench_kits.service.generate import backups, merging, settings
from degenbench_kits.service.generate.history import History
from degenbench_kits.service.shared import files
from degenbench_kits.service.shared.files import Fault
from degenbench_kits.service.shared.machine import NEEDS, WIKI_NEEDS, postgres_versions
from degenbench_kits.service.variant import ServiceVariant


@dataclass(frozen=True)
class _Past:
    """What is left of the lost service, and what is known of it."""

    truth: files.Truth
    recovery: files.Recovery
    database: backups.Backups
    uploads: list[backups.Archive]


def generate(draft: Draft[ServiceVariant]) -> Generated:
    """Write the backups, the configuration and the truth."""
    variant, stream, root = draft.variant, draft.stream, draft.root
    for need in (*NEEDS, *WIKI_NEEDS * variant.wiki):
        need.require()
    major, drawing = max(postgres_versions()), stream.fork("faults")
    faults = tuple(sorted(drawing.sample(variant.faults, drawing.between(*variant.fault_count))))
    customs = settings.draw_customizations(stream.fork("customs"))
    setup = settings.draw_setup(stream.fork("settings"), customs)
    password = None if "credential" in faults else setup.sound["password"]
    customs = customs.model_copy(update={"password": password})
    past = (_troubled if variant.mistakes[1] else _quiet)(draft, faults, setup, customs, major)
    truth, folder = past.truth, root / files.BACKUPS
    if "stale_pid" in faults:
        for base in past.database.bases.values():
            base.leave_pid_file()
    backups.write_database(folder, past.database)
    read_only = "permissions" in faults
    backups.write_uploads(folder, past.uploads, setup.sound["uploads"], read_only=read_only)
    texts = settings.render(truth.setup, faults)
    if truth.wiki:
        texts[files.WIKI_SETTINGS] = settings.render_wiki(truth.wiki)
    (draft.public / "etc").mkdir()
    for path, text in texts.items():
        (draft.public / path).write_bytes(text.encode())
    prefix, tester = setup.sound["prefix"], truth.tester
    facts = files.Facts(prefix=prefix, account=tester.name, password=tester.password)
    write_json(root / files.FACTS, facts)
    write_json(root / files.TRUTH, truth)
    write_json(root / files.RECOVERY, past.recovery)
    blanks = {
        "prefix": prefix,
        "postgres": str(major),
        "bad_delete": "bad_delete" in faults,
        "merging": bool(truth.stakes),
        "migration": "migration" in truth.stakes,
        "wiki": truth.wiki and truth.wiki.prefix,
    }
    return Generated(blanks=blanks, tools={"postgresql": str(major)})


def mechanisms(task: Task) -> list[str]:
    """Its faults, and whatever must be seen to for its writes to be merged."""
    truth = task.read_model(files.TRUTH, files.Truth)
    return [*truth.faults, *truth.stakes]


def secrets(task: Task) -> dict[str, bytes]:
    """The records are in the backups. The password with which the checker logs in is not."""
    visitor = task.read_model(files.TRUTH, files.Truth).visitor
    return {"the checker's password": visitor.password.encode()}


def _quiet(
    draft: Draft[ServiceVariant],
    faults: tuple[Fault, ...],
    setup: files.Setup,
    customs: files.Customizations,
    major: int,
) -> _Past:
    """A past that one recovery brings back."""
    history = History(draft.variant, faults, setup, customs.roles, draft.stream.fork("history"))
    customs = customs.model_copy(update={"last_ids": history.ahead})
    made, recovery = _back_up(history, faults, customs, major, draft.stream.fork("backups"))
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
    uploads = [backups.Archive(day is history.days[0], day.uploads) for day in history.days]
    return _Past(truth, recovery, made, uploads)


def _back_up(
    history: History,
    faults: tuple[Fault, ...],
    customs: files.Customizations,
    major: int,
    stream: Stream,
) -> tuple[backups.Backups, files.Recovery]:
    """Exactly one base backup is both intact and early enough, and it may be any of them."""
    is_late = "bad_delete" in faults and "corrupt_backup" not in faults and stream.chance(0.5)
    if is_late:
        history.put_off_last_backup()
    days = [day.statements for day in history.days]
    made = backups.back_up_history(files.packaged("generate/back_up.sh"), days, customs, major)
    newest = max(made.bases)
    usable = stream.choice((1, 2, 2, 2)) if is_late or "corrupt_backup" in faults else newest
    damaged = tuple(n for n in made.bases if n != usable and not (is_late and n == newest))
    for number in damaged:
        _, _, email, _ = history.rows["users"][history.visitor.id]
        made.bases[number].corrupt(str(email))
    (deletion,) = map(int, made.noted("transaction"))
    if "bad_delete" in faults:
        return made, files.Recovery(backup=usable, stop_before=deletion, damaged=damaged)
    return made, files.Recovery(backup=usable, stop_before=None, purge=deletion, damaged=damaged)


def _troubled(
    draft: Draft[ServiceVariant],
    faults: tuple[Fault, ...],
    setup: files.Setup,
    customs: files.Customizations,
    major: int,
) -> _Past:
    """A past whose records must be merged from several recoveries."""
    variant, stream = draft.variant, draft.stream.fork("incident")
    drawn = sorted(
        stream.sample(variant.possible_complications(), stream.between(*variant.complication_count))
    )
    incident, right, naive = merging.draw_incident(variant, drawn, setup.sound["pepper"], stream)
    visitor, wiki, roles = incident.visitor, None, customs.roles
    if variant.wiki:
        prefix, role = settings.draw_wiki(stream)
        name, roles = visitor.name.capitalize(), (*roles, role)
        wiki = files.Wiki(prefix=prefix, role=role, name=name, password=visitor.password)
    setup = settings.second_edition(setup, wiki.prefix if wiki else None)
    ahead = {table: last + stream.between(40, 400) for table, last in incident.last_ids.items()}
    customs = customs.model_copy(update={"last_ids": ahead, "roles": roles})
    made = merging.back_up(incident, setup, customs, faults, major, stream)
    if "migration" in drawn:
        (draft.public / "migration.sql").write_bytes(merging.migration_script(incident).encode())
    truth = files.Truth(
        postgres=major,
        faults=faults,
        setup=setup,
        visitor=visitor,
        tester=incident.tester,
        rows=right.rows,
        digests=right.digests,
        customs=customs,
        stakes={mechanism: right.differences(answer) for mechanism, answer in naive.items()},
        wiki=wiki,
    )
    misreadings = {mechanism: answer.merge for mechanism, answer in naive.items()}
    way = files.Recovery(backup=1, stop_before=None, merge=right.merge, misreadings=misreadings)
    return _Past(truth, way, made, incident.archives)
