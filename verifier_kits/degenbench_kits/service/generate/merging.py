"""The backups and the truth of a task in which writes must be merged."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

from degenbench import UsageError
from degenbench.kit import Stream
from degenbench_kits.service.generate import backups, history, wiki
from degenbench_kits.service.generate.incident import Incident
from degenbench_kits.service.generate.mistakes import MIGRATION_BATCH
from degenbench_kits.service.shared.files import (
    Complication,
    Customizations,
    Fault,
    Mechanism,
    Merge,
    Row,
    Setup,
    packaged,
)
from degenbench_kits.service.variant import ServiceVariant

_FEWEST_AT_STAKE = 2
_MOST_DRAWS = 300

_Key = tuple[str, int | str]


@dataclass(frozen=True)
class Answer:
    """What a solver ends up with."""

    rows: dict[str, tuple[Row, ...]]
    digests: dict[str, str]
    merge: Merge

    def differences(self, other: "Answer") -> tuple[_Key, ...]:
        """The table and the first column of each record that is not the same in both."""
        differing = self._records() ^ other._records()
        return tuple(sorted({(table, row[0] or 0) for table, row in differing}))

    def _records(self) -> set[tuple[str, Row]]:
        tables = {**self.rows, "uploads": tuple(self.digests.items())}
        return {(table, row) for table, rows in tables.items() for row in rows}


def draw_incident(
    variant: ServiceVariant, complications: Collection[Complication], pepper: str, stream: Stream
) -> tuple[Incident, Answer, dict[Mechanism, Answer]]:
    """One in which each mechanism alone changes the result, with the right and naive answers."""
    mechanisms: list[Mechanism] = ["late_writes", *complications]
    if variant.wiki:
        mechanisms.append("wiki")
    for draw in range(_MOST_DRAWS):
        incident = Incident(variant, complications, pepper, stream.fork(str(draw)))
        right = _answer(incident, None)
        naive: dict[Mechanism, Answer] = {}
        for mechanism in mechanisms:
            naive[mechanism] = _answer(incident, mechanism)
            if len(right.differences(naive[mechanism])) < _FEWEST_AT_STAKE:
                break
        else:
            return incident, right, naive
    raise UsageError("no incident was found in which each complication matters; allow more notes")


def _answer(incident: Incident, overlooked: Mechanism | None) -> Answer:
    records = incident.outcome(overlooked)
    stored = {file.key: file.stored for file in records.files.values()}
    digests, names = {}, {}
    for number, archive in enumerate(incident.archives, start=1):
        for key, time in archive.times.items():
            if stored.get(key) == time or (key in stored and overlooked == "upload_skew"):
                digests[key] = hashlib.sha256(archive.contents[key]).hexdigest()
                names[key] = archive.name(number)
    rows = {"users": tuple(incident.users), **records.rows()}
    return Answer(rows, digests, Merge(sql=incident.load(records), archives=names))


def back_up(
    incident: Incident,
    setup: Setup,
    customs: Customizations,
    faults: Collection[Fault],
    major: int,
    stream: Stream,
) -> backups.Backups:
    """Have PostgreSQL go through the incident."""
    script = incident.script
    script.batches[0][:0] = [
        *history.founding(setup, customs.roles),
        packaged("generate/second_edition.sql"),
        wiki.founding() if incident.start.editors else "",
    ]
    for table, last in customs.last_ids.items():
        script.run(incident.server, f"SELECT setval('{table}_id_seq', {last});")
    if "credential" in faults:
        script.run(incident.server, history.password_change(stream.token(20)))
    steps = "\n".join([*script.steps, f"stop {incident.server}"])
    text = packaged("generate/servers.sh") + steps
    made = backups.back_up_history(text, script.batches, customs, major)
    if marks := made.noted("gap"):
        for name in [name for name in made.wal if marks[0] <= name <= marks[-1]]:
            del made.wal[name]
    return made


def migration_script(incident: Incident) -> str:
    """What was begun, and never finished."""
    text = packaged("generate/migration.sql").replace("@offset@", str(incident.offset))
    return text.replace("@batch@", str(MIGRATION_BATCH))
