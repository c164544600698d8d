"""Finding the line of a designer's own code at which an error arose."""

import re
import traceback
from importlib import metadata
from pathlib import Path

from degenbench._base.entry_points import COMMANDS, KITS, ORACLES

_NOTE = "In a kit's own code: "
_OURS = re.compile(r"degenbench(_(chains|chain_reference|hw|kits|native|reference|verifiers))?")


def culprit(error: BaseException) -> str | None:
    """As `FILE, line N`: the deepest frame in another package that registers a kit or an oracle."""
    for note in getattr(error, "__notes__", ()):
        if note.startswith(_NOTE):
            return str(note).removeprefix(_NOTE)
    packages = {
        point.module.partition(".")[0]
        for group in (KITS, ORACLES, COMMANDS)
        for point in metadata.entry_points(group=group)
    }
    theirs = {name for name in packages if not _OURS.fullmatch(name)}
    places = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).partition(".")[0] in theirs
    ]
    # A file that does not compile never gets a frame.
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        names = Path(error.filename).with_suffix("").parts
        places += [(error.filename, error.lineno)] if theirs.intersection(names) else []
    return "{}, line {}".format(*places[-1]) if places else None


def keep_culprit(error: BaseException) -> None:
    """Note it on the error, since a traceback does not survive the way out of a worker."""
    if place := culprit(error):
        error.add_note(_NOTE + place)


def described(error: BaseException) -> str:
    """The error's type and text, and its place if that is in a designer's code."""
    place = culprit(error)
    return f"{type(error).__name__}: {error}" + (f" (in {place})" if place else "")
