"""Running a submitted program, and using the Maildir that it leaves as a mail client would."""

import errno
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from importlib.resources import files
from itertools import count
from pathlib import Path

from degenbench import Unavailable
from degenbench.formats import MaildirFile, MaildirFolder
from degenbench.kit import (
    Evidence,
    Launch,
    Mismatch,
    Submission,
    package_folders,
    sandboxed,
    some,
    system_python,
)
from degenbench_kits.mail.check.compare import Delivered
from degenbench_kits.mail.check.killer import CANNOT_WATCH, KILLED
from degenbench_kits.mail.shared.contents import describe
from degenbench_kits.mail.shared.files import (
    FILLER,
    FILLER_MARK,
    INBOX,
    LARGE,
    LARGE_MEMORY,
    LIMITS,
    PROGRAM,
    Kill,
    Message,
)

_MAILDIR, _SOURCE = "Maildir", "source"
_PLACES = ("cur", "new", "tmp")
# Not UTC, so that a program which reads dates as local time fails on every machine alike.
_ENVIRONMENT = {"TZ": "NPT-5:45"}
_KILLER = "killer.py"
_SPARE_BYTES = 4 << 20
_MOST_ENTRIES = 200_000
_SMALL_MESSAGE = 16 << 10
_MACHINE_TROUBLE = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ENOMEM, errno.EMFILE, errno.ENFILE}

# Each import is read whole, and most of its messages were there after the one before.
_describe_small = lru_cache(maxsize=1024)(describe)


class Imports:
    """The runs of one submitted program, and the Maildir that they fill.

    Each import gets a new sandbox and work folder, and only the Maildir is carried from one to the
    next. Between two, the checker reads and changes the Maildir through this class.
    """

    def __init__(self, evidence: Evidence, program: bytes, scratch: Path) -> None:
        self._evidence = evidence
        self._program = program
        self._folders = (scratch / f"import-{number}" for number in count(1))
        self._work = self._collection = scratch
        self.tried: list[str] = []
        """The kind of moment at which each run was killed, of those that looked for a new one."""
        # The program runs as another user, who must be able to get to the work folder.
        scratch.chmod(0o711)

    def run(self, collection: str, kill: Kill | None = None) -> str:
        """Import a collection of the task. What the program prints may quote it, so is no hint."""
        before, self._work = self._work / _MAILDIR, next(self._folders)
        work, task = self._work, self._evidence.task
        self._collection = task.path / collection
        python = [str(system_python()), "-I", "-S"]
        argv = [*python, *(str(work / name) for name in (PROGRAM, _SOURCE, _MAILDIR))]
        if collection == LARGE:
            self._collection = _filled(self._collection, work.with_name("large"))
            argv = ["prlimit", f"--data={LARGE_MEMORY}", *argv]
        elif before.exists():
            try:
                work.mkdir()
                before.rename(work / _MAILDIR)
            except PermissionError as error:
                raise Mismatch("the Maildir cannot be written to") from error
        shutil.copytree(self._collection, work / _SOURCE, copy_function=shutil.copyfile)
        (work / PROGRAM).write_bytes(self._program)
        if kill:
            (work / _KILLER).write_bytes((files(__package__) / _KILLER).read_bytes())
            argv = [*python, str(work / _KILLER), *argv]
        order = [str(kill.delivery), kill.when, str(kill.changes), *self.tried] if kill else []
        ended = sandboxed(
            Launch(
                argv=argv,
                work=work,
                sandbox=replace(LIMITS, level=self._evidence.sandbox.level),
                environment=_ENVIRONMENT,
                hide=[task.path, *package_folders()],
                stdin=" ".join(order).encode(),
            )
        )
        work.chmod(0o700)
        said = ended.stderr[-500:].decode(errors="replace").replace(f"{work}/", "").strip()
        if ended.exceeded:
            raise Mismatch(f"{PROGRAM} was stopped at the limit on {ended.exceeded}")
        if kill and ended.returncode == CANNOT_WATCH:
            raise Unavailable(f"this machine cannot watch a program's deliveries: {said}")
        if kill and kill.delivery and not ended.returncode:
            raise Mismatch(f"{PROGRAM} delivered too little")
        if ended.returncode not in ((0, KILLED) if kill else (0,)):
            hint = f"{PROGRAM} ended with exit code {ended.returncode}"
            raise Mismatch(hint, observed=f"{hint}: {said}")
        if kill and kill.when == "untried":
            self.tried += ended.stdout.decode(errors="replace").split()
        return f"exit code {ended.returncode}"

    def source_is_intact(self) -> str:
        """Compare the program's copy of the collection with the task's."""
        hint, original, work = "SOURCE was changed", Submission(self._collection), self._reader()
        wanted = {entry.path: entry.kind for entry in original.walk()}
        try:
            found = {e.path.removeprefix(f"{_SOURCE}/"): e.kind for e in work.walk(_SOURCE)}
            changed = {path for path, _ in wanted.items() ^ found.items()} or {
                path
                for path, kind in wanted.items()
                if kind == "file" and not _are_alike(original, work, path)
            }
        except Mismatch as mismatch:
            raise Mismatch(hint, observed=mismatch.hint) from mismatch
        if changed:
            raise Mismatch(hint, observed=some(sorted(changed)))
        return "unchanged"

    def survey(self) -> tuple[list[Delivered], list[Mismatch]]:
        """Every message in the Maildir, and all there that would trouble a mail client.

        Raises `Mismatch` if it cannot be read at all.
        """
        source_bytes = sum(entry.stat.st_size for entry in Submission(self._collection).walk())
        return survey(self._reader(), _MAILDIR, source_bytes)

    def move(self, message: Delivered, folder: str | None, unique: str) -> None:
        """Move a message under a new name, as an IMAP server does, or with no folder delete it."""
        path = self._work / message.place
        with _as_client("a mail client cannot move or delete mail"):
            if folder is None:
                path.unlink()
            else:
                target = MaildirFolder.named(self._work / _MAILDIR, folder).path
                path.rename(target / "cur" / f"{unique}:2,{message.flags}")

    def set_flags(self, message: Delivered, flags: str) -> None:
        """Rename a message, keeping the unique part of its name."""
        path = str(self._work / message.place)
        with _as_client("a mail client cannot change flags"):
            os.rename(path, MaildirFile(path).with_flags(flags))

    def deliver(self, message: Message, data: bytes) -> None:
        """Add a message from elsewhere."""
        folder = MaildirFolder.named(self._work / _MAILDIR, message.folder)
        path = folder.path / "new" / f"{message.date}.M{len(data)}P4711.mx"
        with _as_client("no other mail can be delivered"):
            with path.open("xb") as file:
                file.write(data)
            os.utime(path, (message.date, message.date))

    def _reader(self) -> Submission:
        return Submission(self._work)


def survey(
    work: Submission, maildir: str, source_bytes: int
) -> tuple[list[Delivered], list[Mismatch]]:
    """The messages and the flaws of the Maildir with this name, at the top of `work`."""
    messages, flaws = [], []
    folders: dict[str, set[str]] = {"": set()}
    bytes_left = 4 * source_bytes + _SPARE_BYTES
    for number, entry in enumerate(work.walk(maildir)):
        if number > _MOST_ENTRIES:
            raise Mismatch(f"the Maildir has more than {_MOST_ENTRIES:,} entries")
        steps = entry.path.split("/")[1:]
        folder = steps.pop(0) if steps[0].startswith(".") else ""
        if not steps or steps[0] not in _PLACES:
            if entry.kind != "folder" and set(steps[:-1]) & set(_PLACES):
                hint = "a file lies in a cur/, new/ or tmp/ that is not a mail folder's"
                flaws.append(Mismatch(hint, observed=entry.path))
            continue
        if len(steps) == 1:
            folders.setdefault(folder, set()).update(steps if entry.kind == "folder" else ())
            continue
        if broken := _broken_rule(steps, entry.kind):
            flaws.append(Mismatch(broken, observed=entry.path))
            continue
        if (bytes_left := bytes_left - entry.stat.st_size) < 0:
            raise Mismatch("the Maildir holds many times more mail than SOURCE")
        data = work.read_bytes(entry.path)
        contents = _describe_small(data) if len(data) <= _SMALL_MESSAGE else describe(data)
        flags, date = MaildirFile(entry.path).flags, entry.stat.st_mtime
        messages.append(Delivered(_name(folder), flags, contents, date=date, place=entry.path))
    if lacking := [folder or INBOX for folder, found in folders.items() if len(found) < 3]:
        flaws.append(Mismatch("a folder lacks cur/, new/ or tmp/", observed=some(lacking)))
    return messages, [*flaws, *_shared_names(messages)]


def _are_alike(original: Submission, work: Submission, path: str) -> bool:
    with original.open(path) as ours, work.open(f"{_SOURCE}/{path}") as theirs:
        while (piece := ours.read(1 << 20)) == theirs.read(1 << 20):
            if not piece:
                return True
    return False


def _filled(stored: Path, out: Path) -> Path:
    """The large collection at its full size."""
    out.mkdir()
    for path in stored.iterdir():
        first, *pieces = path.read_bytes().split(FILLER_MARK)
        with (out / path.name).open("wb") as file:
            file.writelines([first, *(each for piece in pieces for each in (FILLER, piece))])
    return out


@contextmanager
def _as_client(complaint: str) -> Iterator[None]:
    """What stops a mail client is the program's doing, unless the machine is in trouble."""
    try:
        yield
    except OSError as error:
        if error.errno in _MACHINE_TROUBLE:
            raise
        raise Mismatch(f"{complaint}: {error.strerror}") from error


def _name(directory: str) -> str:
    """INBOX is the Maildir itself, and a subfolder of that name is another folder."""
    return directory if directory == f".{INBOX}" else directory[1:].replace(".", "/") or INBOX


def _broken_rule(steps: list[str], kind: str) -> str | None:
    """`steps` lead from a folder to an entry in or below its cur/, new/ or tmp/."""
    place, name = steps[0], steps[-1]
    rules = {
        "tmp/ is not empty": place != "tmp",
        "cur/ and new/ may hold only regular files": kind == "file" and len(steps) == 2,
        "a message's name starts with a dot": not name.startswith("."),
        "a name has something other than :2,FLAGS after its unique part": (
            bool(re.fullmatch(r"[^:]+(:2,[A-Z]*)?", name))
            and (":" in name or not MaildirFile(name).flags)
        ),
    }
    return next((rule for rule, holds in rules.items() if not holds), None)


def _shared_names(messages: list[Delivered]) -> Iterator[Mismatch]:
    """Two files that differ only in their flags become one when a client marks them alike."""
    seen = set()
    for message in messages:
        if (name := (message.folder, message.place.rpartition("/")[2].partition(":")[0])) in seen:
            yield Mismatch("two messages share the unique part of a name", observed=message.place)
        seen.add(name)
