"""Blinded packets for raters: a page for people, and JSON Lines for models."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from string import ascii_uppercase

from degenbench import Task, UsageError
from degenbench.kit import Stream, StrPath, Value, new_folder, stored_runs, write_json
from degenbench_kits.conversation.check import attributor
from degenbench_kits.conversation.shared.files import LINEUP, Lineup
from degenbench_kits.conversation.shared.masking import masked
from degenbench_kits.conversation.shared.phrases import data_file
from degenbench_kits.conversation.shared.turns import TURNS, Turn
from degenbench_kits.conversation.tools import solver
from degenbench_kits.conversation.tools.rubric import ABSTAINS, Key, KeyEntry, Rubric

_SAMPLES = 8


class Packet(Value):
    """All that a rater sees of one conversation."""

    packet: str
    candidates: dict[str, tuple[str, ...]]
    conversation: tuple[dict[str, str], ...]


def write_packets(
    runs: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    tasks: Iterable[StrPath] = (),
    controls: bool = False,
    force: bool = False,
) -> Key:
    """Write `out/raters`, which is to be handed out, and `out/key.json`, which is not.

    `controls` adds three packets of known authorship for each task. Each call draws new ids.
    """
    paths = [runs] if isinstance(runs, str | os.PathLike) else list(runs)
    stream = Stream(os.urandom(32))
    made, left_out, seen, folders = [], [], {}, []
    for run, record, task in stored_runs(paths, family="conversation", tasks=tasks):
        folders += [run, task.path]
        if turns := TURNS.read(run / "observed"):
            made.append(_blind(task, turns, str(record.solver.get("name")), str(run), stream))
            seen[task.instance] = task
        else:
            left_out.append(str(run))
    if not made:
        raise UsageError(
            "none of the runs has an observed conversation, so there is nothing to rate"
        )
    for task in seen.values() if controls else ():
        made += _controls(task, stream)
    made = stream.shuffled(made)
    entries = {packet.packet: entry for packet, entry in made}
    key = Key(rubric=Rubric.declared(), packets=entries, left_out=tuple(left_out))
    with new_folder(out, force=force, spare=folders) as folder:
        _hand_out(folder / "raters", [packet for packet, _ in made], key.rubric)
        write_json(folder / "key.json", key)
    return key


def _controls(task: Task, stream: Stream) -> Iterator[tuple[Packet, KeyEntry]]:
    for name, control in solver.controls(task).items():
        yield _blind(task, control.simulate(), name, None, stream)


def _blind(
    task: Task, turns: Sequence[Turn], source: str, run: str | None, stream: Stream
) -> tuple[Packet, KeyEntry]:
    lineup = task.read_model(LINEUP, Lineup)
    letters = stream.shuffled(ascii_uppercase[: len(lineup.candidates)])
    first = stream.between(0, len(lineup.candidates[0].messages) - _SAMPLES)
    samples = (each.messages[first : first + _SAMPLES] for each in lineup.candidates)
    said = masked((turn.message.text for turn in turns), lineup.clues)
    heard = masked((turn.reply.text for turn in turns), lineup.clues)
    packet = Packet(
        # Letters in front keep a spreadsheet from taking the id for a number.
        packet=f"pk-{stream.token(12)}",
        candidates=dict(sorted(zip(letters, samples, strict=True))),
        conversation=tuple({"author": a, "colleague": b} for a, b in zip(said, heard, strict=True)),
    )
    automatic = None
    if run is None and attributor.is_installed():
        pick = attributor.attribute(said, lineup.candidates)
        automatic = ABSTAINS if pick is None else letters[pick]
    return packet, KeyEntry(
        source=source,
        run=run,
        task=task.id,
        letters=tuple(sorted(letters)),
        user=letters[lineup.user],
        automatic=automatic,
    )


def _hand_out(folder: Path, packets: Sequence[Packet], rubric: Rubric) -> None:
    folder.mkdir()
    plain, asked = [packet.model_dump() for packet in packets], rubric.model_dump()
    shape = {
        "packet": "the packet's id",
        "rater": "your name",
        "rater_kind": "person or model",
        "author": f"a candidate's letter, or {ABSTAINS}",
        **{name: f"1 to {len(scale.anchors)}" for name, scale in rubric.scales.items()},
    }
    lines = (json.dumps({"format": 1, **each, "rubric": asked, "reply": shape}) for each in plain)
    # With no < in it, no text can end the script element that holds the data.
    data = json.dumps({"rubric": asked, "packets": plain}).replace("<", "\\u003c")
    blank = "," * (len(rubric.columns) - 1)
    contents = {
        "packets.jsonl": lines,
        "index.html": [data_file(__package__, "rating.html").rstrip().replace("{{data}}", data)],
        "ratings.csv": [",".join(rubric.columns), *(each.packet + blank for each in packets)],
    }
    for name, rows in contents.items():
        (folder / name).write_bytes("".join(f"{row}\n" for row in rows).encode())
