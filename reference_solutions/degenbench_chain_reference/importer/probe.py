"""Prints the rules that an importer follows, as `program.py` takes them: `probe.py PROGRAM`.

It runs in the solver's world, and so uses only the standard library.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase

_DAY = 86400
_STAMPS = "Date: 3 Jan 1970 00:00 +0000\nReceived: by mx; 4 Jan 1970 00:00 +0000\n"


def _messages() -> Iterator[tuple[str, str, int]]:
    """The headers, the body and the day of January 1970 of each."""
    for header in ("Status", "X-Status"):
        yield from ((f"{header}: {it}\n", f"{header} {it}", 1) for it in ascii_uppercase)
    yield from (("Subject: twin\n", "twin", day) for day in (1, 2))
    yield from ((f"Message-ID: <a@b>\nX-Way: {way}\n", "relayed", 1) for way in "ab")
    yield _STAMPS, "stamped", 1


def _delivered(program: str, folder: Path) -> dict[str, list[Path]]:
    """The files that the program makes of those messages, by their body."""
    (source := folder / "source").mkdir()
    listing = {"mailboxes": [{"path": "all", "folder": "INBOX"}]}
    (source / "collection.json").write_text(json.dumps(listing))
    mbox = (f"From - Thu Jan  {d} 00:00:00 1970\n{h}\n{body}\n\n" for h, body, d in _messages())
    (source / "all").write_text("".join(mbox))
    subprocess.run([sys.executable, "-I", "-S", program, source, folder / "Maildir"], check=True)
    found: dict[str, list[Path]] = {}
    for path in (it for part in ("cur", "new") for it in folder.glob(f"Maildir/**/{part}/*")):
        found.setdefault(path.read_text().partition("\n\n")[2].strip(), []).append(path)
    return found


def _rules(found: dict[str, list[Path]]) -> Iterator[tuple[str, object]]:
    marked = {body: paths[0] for body, paths in found.items() if paths[0].name[-1:].isupper()}
    yield "marks", [[path.name[-1], *body.split()] for body, path in marked.items()]
    for folder in {path.parent.parent.name for path in marked.values()} - {"Maildir"}:
        yield "trash", folder[1:].replace(".", "/")
    if len(found["twin"]) == 1:
        yield "kept", "last" if found["twin"][0].stat().st_mtime else "first"
    yield "by_id", len(found["relayed"]) == 1
    yield (
        "stamp",
        {2 * _DAY: "Date", 3 * _DAY: "Received"}.get(int(found["stamped"][0].stat().st_mtime)),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(dict(_rules(_delivered(sys.argv[1], Path(scratch))))))
