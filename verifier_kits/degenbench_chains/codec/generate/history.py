"""Drawing the revisions: a first one, and for each step its changes and a few tweaks."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from degenbench.kit import Stream
from degenbench_chains.codec.generate.formats import TIME, Format, Layout, Member
from degenbench_chains.codec.shared import FIRST_STEP, LAST_STEP
from degenbench_chains.codec.variant import CodecVariant

_EARLY_ERRORS = ("short", "magic", "revision", "room", "value")
_ERRORS = (*_EARLY_ERRORS, "surplus", "flags", "tag", "length", "distance", "index", "checksum")
_CODES = range(-40, 0)
_WIDE = (
    Member("score", 4, is_signed=True),
    Member("owner", 2),
    *(Member(name, 2, is_signed=True) for name in "xyz"),
)
_SUMMING = {
    "rotates": range(1, 16),
    "multiplies": range(3, 256, 2),
    "divides": (0x1021, 0x8005, 0x3D65, 0x0589, 0x8BB7, 0xA097),
}
# What a revision can alter, and the changes of which one must be in force already.
_TWEAKS: dict[str, tuple[str, ...]] = {
    "errors": (),
    "order": (),
    "is_big": (),
    "counts_names": (),
    "checks_room_first": (),
    "refuses_surplus": (),
    "clears_error": (),
    "group_order": ("varints",),
    "negates": ("varints",),
    "predicted": ("deltas",),
    "kind_is_high": ("runs", "copies"),
    "clips": ("runs", "copies"),
    "shares_prefixes": ("names",),
    "packing": ("bits",),
    "mask_flip": ("masks",),
    "summing": ("checksum",),
}


def draw_history(key: str, variant: CodecVariant, steps: Iterable[str]) -> list[Format]:
    """A revision for each of `steps` but the one that asks for the encoder."""
    stream = Stream(key.encode())
    history = [_draw_format(_draw_layout(stream), stream)]
    for step in (name for name in steps if name not in (FIRST_STEP, LAST_STEP)):
        old = history[-1]
        possible = [name for name, needs in _TWEAKS.items() if not needs or old.changes & {*needs}]
        tweaks = stream.sample(possible, stream.between(*variant.tweaks))
        new = replace(old, revision=old.revision + 1, changes=old.changes.union(step.split("_")))
        history.append(replace(new, **{name: _altered(old, name, stream) for name in tweaks}))
    return history


def _altered(old: Format, name: str, stream: Stream) -> Any:
    if name == "errors":
        free = [code for code in _CODES if code not in old.errors.values()]
        return {**old.errors, stream.choice(_EARLY_ERRORS): stream.choice(free)}
    while (value := getattr(_draw_format(old.layout, stream), name)) == getattr(old, name):
        pass
    return value


def _draw_layout(stream: Stream) -> Layout:
    wide = sorted(stream.sample(_WIDE, stream.between(2, 3)), key=lambda m: (-m.width, m.name))
    names = stream.sample(("kind", "team", "layer", "state"), stream.between(2, 3))
    members = [Member("time", 4), *wide, *(Member(n, 1, bits=stream.between(2, 5)) for n in names)]
    members.append(Member("name", 8 + -sum(member.width for member in members) % 4))
    return Layout(
        magic=bytes(stream.sample(b"BCDFGHKLMNPRSTVWZ", 3)),
        members=tuple(members),
        context=tuple(stream.shuffled(("files", "records", "error", "error_at"))),
    )


def _draw_format(layout: Layout, stream: Stream) -> Format:
    def coin() -> bool:
        return stream.chance(0.5)

    others, summing = range(TIME + 1, layout.small[0]), stream.choice(list(_SUMMING))
    return Format(
        layout=layout,
        revision=1,
        changes=frozenset(),
        errors=dict(zip(_ERRORS, stream.sample(_CODES, len(_ERRORS)), strict=True)),
        order=tuple(stream.shuffled(range(len(layout.members)))),
        is_big=coin(),
        counts_names=coin(),
        checks_room_first=coin(),
        refuses_surplus=coin(),
        clears_error=coin(),
        group_order=stream.choice(("low", "high", "offset")),
        more=stream.choice((0x80, 0)),
        negates=coin(),
        predicted=(TIME, *sorted(stream.sample(others, stream.between(1, len(others))))),
        escape=stream.choice((0x7F, 0x80, 0x81)),
        trend_flag=1 << stream.between(0, 7),
        kind_is_high=coin(),
        kinds=dict(zip(("literal", "run", "copy"), stream.sample(range(4), 3), strict=True)),
        shortest={"literal": 1, "run": stream.between(1, 2), "copy": stream.between(1, 3)},
        clips=coin(),
        slots=stream.between(10, 20),
        shares_prefixes=coin(),
        packing=tuple(stream.shuffled(layout.small)),
        mask_flip=stream.choice((0, 0xFF)),
        summing=(summing, stream.choice(_SUMMING[summing])),
        first_sum=stream.choice((0, 1, 0x1505, 0x1D0F, 0xFFFF)),
    )
