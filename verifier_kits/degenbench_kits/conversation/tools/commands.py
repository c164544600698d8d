"""`degenbench conversation chat`, `packets` and `ratings`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench.kit import Output, require_free, some, table, tidy, write_json
from degenbench_kits.conversation.check import attributor
from degenbench_kits.conversation.shared.phrases import when
from degenbench_kits.conversation.tools.client import Client
from degenbench_kits.conversation.tools.packets import write_packets
from degenbench_kits.conversation.tools.ratings import Group, Picks, count_picks, summarise_ratings
from degenbench_kits.conversation.tools.terminal import converse

_Force = Annotated[bool, Option("--force", help="Replace what is there.")]
_PICKS = ("picked the user", "abstained", "chance")


def chat(
    url: Annotated[str, Argument(help="The chat endpoint that `degenbench serve` prints.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the booking here.")] = None,
    force: _Force = False,
) -> Output:
    """Talk to a task's counterpart from the terminal."""
    if out:
        require_free([out], force)
    typed = (line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer)
    if (booking := converse(Client(url), typed)) is None:
        return Output({"format": 1, "booking": None}, "nothing is booked yet", 1)
    if out:
        write_json(out, booking)
    text = tidy(f"booked {booking.meeting} for {when(booking.start)}: {booking.reference}")
    return Output({"format": 1, "booking": booking.model_dump(mode="json")}, text)


def packets(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Runs, or folders that hold runs.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    tasks: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Also look here for the runs' tasks.")
    ] = None,
    controls: Annotated[
        bool, Option("--controls", help="Add three packets of known authorship for each task.")
    ] = False,
    force: _Force = False,
) -> Output:
    """Write blinded packets for people and models to rate, and a key to keep from them."""
    key = write_packets(paths, out, tasks=tasks or (), controls=controls, force=force)
    guesses = [(entry, entry.automatic) for entry in key.packets.values() if entry.automatic]
    automatic = {
        name: count_picks([guess for guess in guesses if guess[0].source == name])
        for name in sorted({entry.source for entry, _ in guesses})
    }
    lines = [
        f"packets: {len(key.packets):,}",
        f"hand out: {out / 'raters'}",
        f"keep from the raters: {out / 'key.json'}",
    ]
    if key.left_out:
        lines.append(tidy(f"left out, since nothing was said: {some(key.left_out)}"))
    if automatic:
        rows = [(name, *_picks(picks)) for name, picks in automatic.items()]
        lines += ["", f"{attributor.NAME} (not a rater)", table([("control", *_PICKS), *rows])]
    elif controls:
        lines.append(f"to try the automatic attributor on the controls: {attributor.CURE}")
    document = {
        "format": 1,
        "packets": len(key.packets),
        "left_out": key.left_out,
        "automatic": {name: picks.model_dump() for name, picks in automatic.items()},
    }
    return Output(document, "\n".join(lines))


def ratings(
    key: Annotated[Path, Argument(help="The key.json that `packets` wrote.")],
    files: Annotated[
        list[Path] | None, Argument(metavar="[FILE]...", help="Ratings: CSV, .xlsx or JSON.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="For a file that is not Unicode, such as cp1252.")
    ] = None,
) -> Output:
    """Unblind ratings, add them up, and say how far the raters agree."""
    summary = summarise_ratings(key, files or (), encoding=encoding)
    if not summary.raters:
        return Output(summary, "not rated")
    raters = some((f"{tidy(name)} ({kind})" for name, kind in summary.raters.items()), 20)
    heading = ("source", "packets", "rated by", *_PICKS, *summary.groups[0].scores)
    alphas = [
        (a.question, a.raters, a.level, a.packets, _figure(a.alpha, 3)) for a in summary.agreement
    ]
    blocks = [
        f"raters: {raters}",
        table([heading, *map(_group, summary.groups)]),
        table([("question", "raters", "level", "packets", "alpha"), *alphas]),
    ]
    return Output(summary, "\n\n".join(blocks))


def _group(group: Group) -> tuple[object, ...]:
    source = tidy(group.source) + (" (control)" if group.is_control else "")
    if group.rater_kind is None:
        return (source, group.packets, "not rated", *[""] * (len(_PICKS) + len(group.scores)))
    scores = (
        f"{score.mean:.2f} (n={score.ratings:,})" if score.mean else "not rated"
        for score in group.scores.values()
    )
    return (source, group.packets, group.rater_kind, *_picks(group.picks), *scores)


def _picks(picks: Picks) -> tuple[str, ...]:
    if not picks.total:
        return "not rated", "", ""
    shares = (f"{count:,}/{picks.total:,}" for count in (picks.user, picks.abstained))
    return (*shares, _figure(picks.chance, 2))


def _figure(value: float | None, places: int) -> str:
    return "undefined" if value is None else f"{value:.{places}f}"
