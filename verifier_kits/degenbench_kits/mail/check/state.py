"""Following one Maildir through the imports, and through what its users do between them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count

from degenbench.kit import Evidence, Mismatch
from degenbench_kits.mail.check.compare import CHECKS, Compared, Comparison, Wanted
from degenbench_kits.mail.check.imports import Imports
from degenbench_kits.mail.shared.files import FOREIGN, GROWN, LARGE, Contents, Kill, Message, Truth

_MOST_KINDS = 60


class State:
    """What the Maildir should hold by now, and how it last compared."""

    def __init__(self, evidence: Evidence, truth: Truth, imports: Imports) -> None:
        self._task, self._truth, self._imports = evidence.task, truth, imports
        # Messages keep their numbers, by which the client's sessions know them.
        self._messages = dict(enumerate(truth.given))
        self._numbers = count(len(truth.given))
        self._wanted: dict[int, Wanted] = {}
        self._awaited: set[int] = set()
        self._wrong_before: set[Contents] = set()
        self._kills_outlasted = 0
        self.comparison = Comparison([], [])
        self.credit = 0.0
        """For the latest import."""

    def look(self, *, is_finished: bool = True) -> str:
        """Read the Maildir, and compare. An unfinished one may be untidy."""
        self._wanted = {number: as_wanted(message) for number, message in self._messages.items()}
        delivered, flaws = self._imports.survey()
        self.comparison = Comparison(list(self._wanted.values()), delivered)
        self.credit = self.comparison.credit(strays=len(flaws))
        if flaws and is_finished:
            raise flaws[0]
        return f"{len(delivered):,} messages"

    def act_as_client(self, number: int) -> set[Contents]:
        """Act as a mail client. Returns the messages that this touched."""
        visit = self._truth.visits[number]
        touched = {self._messages[index].contents for index in (*visit.flags, *visit.moved)}
        for index, flags in visit.flags.items():
            for found in self._wanted[index].found[:1]:
                self._imports.set_flags(found, flags)
            self._messages[index] = self._messages[index].model_copy(update={"flags": flags})
        for index, folder in visit.moved.items():
            if self._wanted[index].found:
                self._move(index, folder)
        self._imports.deliver(
            visit.foreign, (self._task.path / FOREIGN.format(number)).read_bytes()
        )
        self._messages[next(self._numbers)] = visit.foreign
        return {*touched, visit.foreign.contents}

    def expect(self, added: Sequence[Message]) -> None:
        """Await these messages from the imports to come."""
        numbered = {next(self._numbers): message for message in added}
        self._messages |= numbered
        self._awaited |= numbered.keys()
        self._wrong_before = {message.contents for message in self._wrong()}

    def import_again(self, collection: str, kill: Kill | None = None) -> None:
        """Run the program once more, and compare."""
        self.credit = 0
        self._imports.run(collection, kill)
        self._imports.source_is_intact()
        self.look(is_finished=not kill)

    def import_killed(self, kill: Kill) -> None:
        """Once or, to try each kind of moment, until a run has no new one and finishes."""
        for _ in range(_MOST_KINDS):
            if not self._import_killed_once(kill):
                break
        self._kills_outlasted += 1

    def _import_killed_once(self, kill: Kill) -> bool:
        """After a kill, only what is awaited may be missing. The client may delete what came.

        Returns whether the kill fell at a new kind of moment.
        """
        tried = len(self._imports.tried)
        with on_unseen_mail():
            self.import_again(GROWN, kill)
        is_new = len(self._imports.tried) > tried
        came = {number for number in self._awaited if self._wanted[number].found}
        self._awaited -= came
        excused = {self._wanted[number] for number in self._awaited}
        # What came wrong stays, so that it still counts in the end.
        wrong = self._wrong()
        for number in came if is_new or (kill.when == "after" and not kill.changes) else ():
            if self._wanted[number] not in wrong:
                self._move(number, None)
        self.comparison.require(
            *CHECKS, about=lambda m: m not in excused and m.contents not in self._wrong_before
        )
        # A link into new/ and another into cur/ are two calls for one message.
        if len(came) < (kill.delivery - 1) // 2:
            raise Mismatch("files were put into cur/ or new/, and taken back")
        return is_new

    def import_large(self) -> str:
        """Start again from an empty Maildir."""
        self._messages = dict(enumerate(self._truth.large))
        with on_unseen_mail():
            self.import_again(LARGE)
        return self.comparison.require(*CHECKS)

    def credit_with_kills(self) -> float:
        """`credit` against the new mail alone, or importing nothing more would earn most of it.

        Half of it is for the kills, of which none was outlasted if mail is lost or doubled.
        """
        credit = max(0, 1 - (1 - self.credit) * len(self._messages) / len(self._truth.added))
        miscounted = {message.contents for message in self._wrong(("messages", "extras"))}
        outlasted = self._kills_outlasted if miscounted <= self._wrong_before else 0
        return credit * (1 + outlasted / len(self._truth.kills)) / 2

    def _wrong(self, checks: Iterable[str] = CHECKS) -> set[Compared]:
        return {message for check in checks for message, _ in self.comparison.faults[check]}

    def _move(self, number: int, folder: str | None) -> None:
        message = self._messages.pop(number)
        self._imports.move(self._wanted[number].found[0], folder, f"{message.date}.M{number}P88.mx")
        if folder:
            self._messages[number] = message.model_copy(update={"folder": folder})


@contextmanager
def on_unseen_mail() -> Iterator[None]:
    """A hint may quote a file name, into which a program could put what it has read."""
    try:
        yield
    except Mismatch as mismatch:
        hint = "the program failed, changed SOURCE or left a malformed Maildir"
        raise Mismatch(hint, observed=mismatch.observed or mismatch.hint) from mismatch


def as_wanted(message: Message) -> Wanted:
    """A message of the truth, ready for a comparison."""
    is_dated = partial(_is_within_a_second, message.date)
    return Wanted(message.folder, message.flags, message.contents, is_dated=is_dated)


def _is_within_a_second(wanted: int, found: float) -> bool:
    return abs(wanted - found) < 1
