"""Adding up ratings: whom the raters picked, how they scored, and how far they agree."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import get_args

from pydantic import ValidationError

from degenbench import UsageError
from degenbench.kit import Document, StrPath, Value, first_complaint, tidy
from degenbench_kits.conversation.tools.agreement import Level, krippendorff_alpha
from degenbench_kits.conversation.tools.rubric import ABSTAINS, Key, KeyEntry
from degenbench_kits.conversation.tools.sheets import RaterKind, Rating, read_ratings


class Picks(Value):
    """Of `total` line-ups, how often the user was picked, and how often nobody."""

    user: int
    abstained: int
    total: int
    chance: float | None
    """The share of the picks that guessing would get right."""


class Score(Value):
    """The mean on one scale. It is None, and never 0, without ratings."""

    mean: float | None
    ratings: int


class Group(Value):
    """What one kind of rater made of one solver or control. With no kind, it is not rated."""

    source: str
    is_control: bool
    packets: int
    rater_kind: RaterKind | None
    picks: Picks
    scores: dict[str, Score]


class Agreement(Value):
    """Krippendorff's alpha over the runs' `packets` that have two ratings or more."""

    question: str
    raters: str
    level: Level
    packets: int
    alpha: float | None


class Summary(Document):
    """All the ratings of one set of packets."""

    rubric_version: int
    raters: dict[str, RaterKind]
    groups: tuple[Group, ...]
    agreement: tuple[Agreement, ...]


def summarise_ratings(
    key: StrPath, ratings: StrPath | Iterable[StrPath] = (), *, encoding: str | None = None
) -> Summary:
    """Unblind ratings in CSV, JSON or JSON Lines with the `key.json` of their packets."""
    known = _read_key(Path(key))
    files = [ratings] if isinstance(ratings, str | os.PathLike) else ratings
    given = read_ratings(files, known, encoding)
    return Summary(
        rubric_version=known.rubric.version,
        raters=dict(sorted((rating.rater, rating.kind) for rating in given)),
        groups=tuple(_groups(known, given)),
        agreement=tuple(_agreement(known, given)),
    )


def count_picks(picks: Sequence[tuple[KeyEntry, str]]) -> Picks:
    """Each pick is a letter or an abstention, beside the packet that it is about."""
    chances = [1 / len(entry.letters) for entry, pick in picks if pick != ABSTAINS]
    return Picks(
        user=sum(pick == entry.user for entry, pick in picks),
        abstained=len(picks) - len(chances),
        total=len(picks),
        chance=fmean(chances) if chances else None,
    )


def _read_key(path: Path) -> Key:
    try:
        return Key.model_validate_json(path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read the key {path}: {error.strerror}") from error
    except ValidationError as error:
        cause = tidy(first_complaint(error))
        raise UsageError(f"{path} is not the key.json of some packets: {cause}") from error


def _groups(key: Key, ratings: Sequence[Rating]) -> Iterator[Group]:
    sources = defaultdict(set)
    for packet, entry in key.packets.items():
        sources[entry.run is None, entry.source].add(packet)
    for (is_control, source), packets in sorted(sources.items()):
        theirs = [rating for rating in ratings if rating.packet in packets]
        for kind in _kinds_among(theirs) or (None,):
            chosen = [rating for rating in theirs if rating.kind == kind]
            yield Group(
                source=source,
                is_control=is_control,
                packets=len(packets),
                rater_kind=kind,
                picks=count_picks([(key.packets[r.packet], r.author) for r in chosen if r.author]),
                scores={name: _score(name, chosen) for name in key.rubric.scales},
            )


def _kinds_among(ratings: Sequence[Rating]) -> list[RaterKind]:
    return [kind for kind in get_args(RaterKind) if any(each.kind == kind for each in ratings)]


def _score(scale: str, ratings: Sequence[Rating]) -> Score:
    values = [rating.scores[scale] for rating in ratings if scale in rating.scores]
    return Score(mean=fmean(values) if values else None, ratings=len(values))


def _agreement(key: Key, ratings: Sequence[Rating]) -> Iterator[Agreement]:
    """Controls are left out, since they are made to be easy to agree on."""
    present = _kinds_among(ratings)
    for raters in [*present, "all"] if len(present) > 1 else present:
        for question in ("author", *key.rubric.scales):
            units = defaultdict(list)
            for rating in ratings:
                value = _coded(rating, question)
                if value and key.packets[rating.packet].run and raters in (rating.kind, "all"):
                    units[rating.packet].append(value)
            level: Level = "nominal" if question == "author" else "ordinal"
            yield Agreement(
                question=question,
                raters=raters,
                level=level,
                packets=sum(len(unit) > 1 for unit in units.values()),
                alpha=krippendorff_alpha((units[packet] for packet in sorted(units)), level),
            )


def _coded(rating: Rating, question: str) -> int | None:
    """An abstention is a missing rating."""
    if question != "author":
        return rating.scores.get(question)
    return ord(rating.author) if rating.author and rating.author != ABSTAINS else None
