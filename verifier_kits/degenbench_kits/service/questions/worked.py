"""Worked questions on a WAL listing, forked timelines, and nginx's locations."""

import posixpath
import re
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import unquote

from degenbench.kit import Puzzle, Question, Stream, fenced, worked_questions


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _recovery, _timelines, _locations)


def _lsn(position: int) -> str:
    return f"{position >> 32:X}/{position & 0xFFFF_FFFF:08X}"


@dataclass
class _Transaction:
    """The rows that one transaction, or one savepoint in it, has added and removed."""

    xid: int
    added: set[int] = field(default_factory=set)
    removed: set[int] = field(default_factory=set)
    savepoints: list["_Transaction"] = field(default_factory=list)


def _recovery(stream: Stream) -> Puzzle:
    xids, offsets, position = count(stream.between(700, 900)), count(1), stream.between(1, 9) << 24
    lines, answers = list[str](), {}
    visible, running = set[int](), list[_Transaction]()

    def log(manager: str, xid: int, what: str) -> None:
        nonlocal position
        position += 8 * stream.between(6, 20)
        lines.append(f"rmgr: {manager:11} tx: {xid}, lsn: {_lsn(position)}, desc: {what}")

    def end(top: _Transaction) -> None:
        running.remove(top)
        is_commit, before, parts = stream.chance(0.8), set(visible), [top, *top.savepoints]
        kept = "; subxacts: " + " ".join(str(each.xid) for each in top.savepoints)
        log("Transaction", top.xid, ("COMMIT" if is_commit else "ABORT") + kept * bool(parts[1:]))
        for part in parts if is_commit else ():
            visible.update(part.added)
            visible.difference_update(part.removed)
        if is_commit and len(lines) > 28:
            target = stream.choice((f"xid = {top.xid}", f"lsn = '{_lsn(position)}'"))
            for word, rows in (("on", visible), ("off", before)):
                question = (
                    f"With `recovery_target_{target}` and `recovery_target_inclusive = {word}`, "
                    "which rows are visible after promotion? Give their `off`, rising, with "
                    "commas between."
                )
                answers[question] = ", ".join(map(str, sorted(rows)))

    while len(lines) < 48:
        top = stream.choice(running) if len(running) > 2 else _Transaction(next(xids))
        if top.added and stream.chance(0.3):
            end(top)
            continue
        if top.savepoints and stream.chance(0.4):
            log("Transaction", top.savepoints.pop().xid, "ABORT")
            continue
        if top not in running:
            running.append(top)
        elif not top.savepoints and stream.chance(0.3):
            top.savepoints.append(_Transaction(next(xids)))
        writer = top.savepoints[-1] if top.savepoints else top
        locked = {row for it in running for part in (it, *it.savepoints) for row in part.removed}
        free, row = sorted(visible - locked), next(offsets)
        writer.added.add(row)
        if free and stream.chance(0.6):
            writer.removed.add(old := stream.choice(free))
            log("Heap", writer.xid, f"HOT_UPDATE off {old} xmax {writer.xid}; new off {row}")
        else:
            log("Heap", writer.xid, f"INSERT off {row}")
    text = (
        "A PostgreSQL table was empty at the base backup. This is all later WAL, shortened from "
        f"`pg_waldump`. Every heap record is for the table's block 0.{fenced(lines)}"
    )
    return text, {question: rows for question, rows in answers.items() if rows}


def _timelines(stream: Stream) -> Puzzle:
    size = stream.choice((4, 16, 64)) << 20
    start = (stream.between(1, 40) << 32) - stream.between(2, 5) * size
    histories: dict[int, list[tuple[int, int]]] = {9: []}
    for timeline in range(10, 17):
        parent = stream.choice(list(histories)[-3:])
        begin = histories[parent][-1][1] if histories[parent] else start
        histories[timeline] = [
            *histories[parent],
            (parent, begin + 8 * stream.between(9, size // 3)),
        ]
    lines, answers = [], {}
    for timeline, history in list(histories.items())[1:]:
        lines.append(f"==> {timeline:08X}.history <==")
        lines += [f"{n}\t{_lsn(at)}\tno recovery target specified" for n, at in history]
        if history[1:]:
            position = stream.choice(history)[1] - 8 * stream.between(1, size // 8)
            # A new timeline begins with a copy of the segment in which it forks.
            source = next((n for n, at in history if position // size < at // size), timeline)
            question = (
                f"With `recovery_target_timeline = {timeline}`, from which file does recovery "
                f"read the record at {_lsn(position)}? Give its 24 digits."
            )
            answers[question] = f"{source:08X}{position >> 32:08X}{position % 2**32 // size:08X}"
    text = (
        f"A PostgreSQL archive has every segment of every timeline, each of {size >> 20} MB. The "
        "base backup is on timeline 9, and older than all positions here. Without the lines for "
        f"earlier timelines, the history files are:{fenced(lines)}"
    )
    return text, answers


@dataclass(frozen=True)
class _Location:
    modifier: str
    pattern: str
    upstream: str
    uri: str = ""
    rewrite: tuple[str, str] | None = None
    """What takes the place of a prefix, and the flag."""

    def __str__(self) -> str:
        rule = "rewrite ^{}(.*)$ {}$1 {}; ".format(self.pattern, *self.rewrite or ("", ""))
        head = " ".join(filter(None, ("location", self.modifier, self.pattern)))
        return (
            f"{head} {{ {rule * bool(self.rewrite)}proxy_pass http://{self.upstream}{self.uri}; }}"
        )


def _proxied(locations: list[_Location], path: str, as_sent: str) -> str:
    prefixes = [it for it in locations if it.modifier in ("", "^~") and path.startswith(it.pattern)]
    chosen = max(prefixes, key=lambda it: len(it.pattern))
    for it in locations if not chosen.modifier else ():
        if it.modifier[:1] == "~" and re.search("(?i)" * (it.modifier == "~*") + it.pattern, path):
            return it.upstream + as_sent
    rest = path.removeprefix(chosen.pattern)
    if not chosen.rewrite:
        return chosen.upstream + (chosen.uri + rest if chosen.uri else as_sent)
    path, flag = chosen.rewrite[0] + rest, chosen.rewrite[1]
    return _proxied(locations, path, path) if flag == "last" else chosen.upstream + path


def _locations(stream: Stream) -> Puzzle:
    names = iter(stream.shuffled(f"up{letter}" for letter in "abcdefghijk"))
    prefixes = ["/app", "/app/v1/", "/app/files/", "/files/", "/files/old", "/wiki/"]
    locations = [_Location("", "/", next(names))]
    for number, prefix in enumerate(prefixes):
        # A rewrite leads only to a later prefix, so none can loop.
        later = stream.choice([*prefixes[max(3, number + 1) :], "/other/"])
        flag = stream.choice(("last", "last", "break")) if number < 3 else "break"
        rewrite = (later, flag) if stream.chance(0.5) else None
        uri = stream.choice(("", "/", "/in", "/in/"))
        locations.append(
            _Location(stream.choice(("", "", "^~")), prefix, next(names), uri, rewrite)
        )
    for pattern in stream.sample((r"\.php$", r"\.png$", "/v1/", "^/files/.*s$"), 2):
        locations.append(_Location(stream.choice(("~", "~*")), pattern, next(names)))
    locations, answers = stream.shuffled(locations), {}
    for _ in range(8):
        sent = stream.choice(prefixes) + stream.choice(("s/", "x/../y/", "/./y/", "v1//", "%79/"))
        sent += stream.choice(("a.php", "b.PNG", "c.png", "notes", "d.txt"))
        path = posixpath.normpath(unquote(sent))
        question = (
            f"A client sends `GET {sent}`. Which upstream gets it, with exactly which path? Answer "
            "as in `upz/some/path`."
        )
        answers[question] = _proxied(locations, path, sent)
    return f"An nginx server has only these locations:{fenced(map(str, locations))}", answers
