"""The names and shapes of the chain's files."""

from typing import Any

import degenbench
from degenbench import Task
from degenbench.kit import Document, Kit, Step, Value
from degenbench_kits import archive, disk, mail, nntp, service

FAMILIES: dict[str, Kit[Any]] = {
    "disk": disk.KIT,
    "nntp": nntp.KIT,
    "archive": archive.KIT,
    "mail": mail.KIT,
    "service": service.KIT,
}

NZB = "disk/post.nzb"
TAR = "station-archive.tar"
SOURCES = "sources.json"
MAILDIR = "Maildir"
STATE = "service.tar"
FOLDERS = {
    "recover": "disk",
    "fetch": "post",
    "repair": "repaired",
    "unpack": "delivery",
    "supplement": "supplement",
}
"""By step, its folder in the output."""
DELIVERIES = {
    "recover": NZB,
    "fetch": f"post/{TAR}",
    "repair": f"repaired/{TAR}",
    "unpack": "delivery/unpacked",
    "supplement": f"supplement/{TAR}",
    "migrate": MAILDIR,
    "merge": MAILDIR,
    "restore": STATE,
}
"""By step, the chief thing that it delivers."""
PROVIDERS = {"fetch": "", "supplement": "second-"}
"""For each step with spools of its own, how their names and those of its input files begin."""
RECENT = "Imported/Recent"
"""The mail folder with the last letters. If there is a supplement, only that has it."""

TRUTH = "private/truth.json"
POSTING = "private/posting.json"
NESTED = "task"
"""In a step's private folder, the family's task that it is built on."""


class Truth(Document):
    """What ties the steps together."""

    nzb: str
    """Its SHA-256."""
    undoes_deletion: bool
    pepper: str
    false_pepper: str
    """The keeper's first, which a later letter takes back."""
    has_handover: bool
    has_supplement: bool
    """A task that is cut short has not the steps to show it."""


class Part(Value):
    """One article's share of a posted TAR."""

    message_id: str
    start: int
    end: int
    sha256: str
    intact_on: tuple[str, ...]
    """The spools that hold a good copy."""


class Posting(Document):
    """A TAR as it was posted."""

    spools: tuple[str, ...]
    parts: tuple[Part, ...]
    recovery_files: dict[str, str]
    """The SHA-256 of each PAR2 file, by its name."""

    @property
    def lost(self) -> list[Part]:
        """The parts that no spool has."""
        return [part for part in self.parts if not part.intact_on]


def nested_task(step: Step) -> Task:
    """The family's task that a step is built on. `repair` and `merge` have none of their own."""
    return degenbench.load(step.private / NESTED)


def step_named(name: str, step: Step) -> Step:
    """This step, or an earlier one."""
    return next(each for each in (*step.earlier, step) if each.name == name)


def due_messages(step: Step) -> dict[str, list[mail.Message]]:
    """What `migrate` delivers, and what `merge` adds, from the first of the two on."""
    given, added = mail.expected_messages(nested_task(step_named("migrate", step)))
    if not step.chain.read_model(TRUTH, Truth).has_supplement:
        return {"migrate": list(given), "merge": []}
    return {
        "migrate": [message for message in given if message.folder != RECENT],
        "merge": [
            *(message for message in given if message.folder == RECENT),
            *(message for message in added if message.folder != RECENT),
        ],
    }
