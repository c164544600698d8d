"""What an audit found."""

from degenbench._base.stored import Document, Value


class Finding(Value):
    """One trial on which a checker did not do what is due."""

    trial: str
    path: str | None
    """The file that was changed, or None if it was the whole answer."""
    detail: str
    folder: str
    """The changed answer."""
    command: str
    """Gives that folder to the checker, from the directory in which the audit ran."""


class Audit(Document):
    """The result of `audit`. The findings are for the checker's author to judge."""

    ok: bool
    right_answers: int
    wrong_answers: int
    files: int
    files_changed: tuple[str, ...]
    sandbox: str
    folder: str | None
    """Where the findings are kept, if anywhere."""
    false_accepts: tuple[Finding, ...]
    false_rejects: tuple[Finding, ...]
    crashes: tuple[Finding, ...]

    def __bool__(self) -> bool:
        return self.ok
