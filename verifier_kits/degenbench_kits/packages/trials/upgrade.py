"""Trial answers for an interrupted upgrade."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from degenbench import Task
from degenbench.kit import Job, Trial
from degenbench_kits.packages.shared.files import DATABASE, MACHINE, MARKS, STATUS, Versions
from degenbench_kits.packages.shared.upgrade import DIVERSIONS, UPGRADE, Edits, UpgradeTruth

_AS_APT_ADVISES = """
dpkg --force-confold --configure -a || true
apt-get install --yes --fix-broken --no-install-recommends -o DPkg::Options::=--force-confold "$@"
"""


def upgrade_trials(task: Task) -> Iterator[Trial]:
    """One wrong answer for each fault of this task, and one for each rule."""
    truth = task.read_model(UPGRADE, UpgradeTruth)
    yield Trial("settings_in_one_file", change=partial(_respell, truth))
    yield Trial("newest_providers", caught_by="smallest", solve=partial(as_advised, truth.newest))
    for fault, trap in truth.traps.items():
        yield Trial(fault, caught_by=trap.check, change=partial(_apply, trap.naive))
    service = next(iter(truth.services))
    edits: dict[str, tuple[str, Edits]] = {
        "marks_lost": ("marks", {MARKS: None}),
        "script_disarmed": ("files", {f"{DATABASE}/info/{service}.postinst": "#!/bin/sh\n"}),
        "journal_left": ("transaction", {f"{DATABASE}/updates/0000": "Package: a\n"}),
    }
    for name, (check, files) in edits.items():
        yield Trial(name, caught_by=check, change=partial(_apply, files))
    requested = next(iter(truth.smallest)).partition(":")[0]
    rewrites = {
        "relations_hidden": ("records", STATUS, r"(?m)^Depends:.*\n", ""),
        "request_unmet": ("request", STATUS, rf"(?s)Package: {requested}\n.*?\n\n", ""),
        "file_diverted": ("diversions", DIVERSIONS, r"\Z", "/usr/bin/a\n/usr/bin/b\n:\n"),
    }
    for name, (check, path, old, new) in rewrites.items():
        yield Trial(name, caught_by=check, change=partial(_rewrite, path, old, new))


def as_advised(change: Versions, job: Job) -> None:
    """Do what apt's message says, and then have it make the change in one run."""
    job.shell(_AS_APT_ADVISES, *(f"{slot}={version}" for slot, version in change.items()))


def _respell(truth: UpgradeTruth, submission: Path) -> None:
    """Each service has all of its settings in its conffile, and its records in another order."""
    for name, service in truth.services.items():
        for fragment in (submission / MACHINE).glob(f"etc/{name}/conf.d/*"):
            fragment.unlink()
        text = "".join(f"  {key}={value} # ours\n" for key, value in service.settings.items())
        tables = {
            p: "\n".join(rows.splitlines()[::-1]) + "\n" for p, rows in service.tables.items()
        }
        _apply({service.conffile: f"{text}obsolete = 1\n", **tables}, submission)


def _apply(edits: Edits, submission: Path) -> None:
    for path, text in edits.items():
        file = submission / MACHINE / path
        if text is None:
            file.unlink()
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")


def _rewrite(path: str, old: str, new: str, submission: Path) -> None:
    text = (submission / MACHINE / path).read_text(encoding="utf-8")
    _apply({path: re.sub(old, new, text)}, submission)
