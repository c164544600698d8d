"""Drawing lists of records, with the regularities that a revision can make use of."""

from degenbench.kit import Stream
from degenbench_chains.codec.generate.formats import Format, Member, Record

_STEMS = (b"orc", b"orb", b"gate", b"guard", b"lamp", b"lift", b"crate", b"bat")
_STEPS = (0, 1, 10, 127, 128, 255, 256, 3000)
_TAILS = b"_0123ab"
# How likely a member is to differ from its prediction, and by how much. 0 stands for any value.
_MOODS = ((0.3, 5), (0.5, 140), (0.8, 9000), (0.9, 0))


def draw_records(
    form: Format, stream: Stream, count: int, trend: bool, favourite: str = "new"
) -> list[Record]:
    """Stretches of `new` records, of a `run` or of a `copy`, with more of the favourite.

    From 100 records on, one stretch of that is too long for one item.
    """
    names = _draw_names(form, stream, min(form.slots, 1 + count // 3))
    records, unused = list[Record](), names.copy()
    while len(records) < count:
        kind = stream.choice(("new", "run", "copy", favourite, favourite)) if records else "new"
        length, step = stream.between(1, 6), stream.choice(_STEPS)
        if count >= 100 and 20 <= len(records) < 26:
            kind, length, step = favourite, stream.between(67, 72), 1
        mood = stream.choice(_MOODS)
        distance = stream.choice((len(records), stream.between(1, len(records) or 1)))
        for _ in range(length):
            if kind == "run":
                records.append(form.stepped(records[-1], step))
            elif kind == "copy":
                records.append(form.copied(records, distance, trend))
            else:
                *numbers, name = form.expected(records, len(records), trend)
                if not name or stream.chance(0.5):
                    name = unused.pop() if unused else stream.choice(names)
                pairs = zip(form.layout.members, numbers, strict=False)
                records.append((*(_varied(*pair, *mood, stream) for pair in pairs), name))
    return records[:count]


def _varied(member: Member, expected: int, chance: float, reach: int, stream: Stream) -> int:
    if not stream.chance(chance):
        return expected
    if member.bits:
        return stream.between(0, (1 << member.bits) - 1)
    half = 1 << 8 * member.width - 1
    if reach:
        return member.wrap(expected + stream.between(-reach, reach))
    edges = (0, -1, half, half - 1, expected + half, expected + stream.choice((127, -127, -128)))
    return member.wrap(stream.choice(edges) if stream.chance(0.4) else stream.between(0, 2 * half))


def _draw_names(form: Format, stream: Stream, count: int) -> list[int]:
    layout, names = form.layout, dict[int, None]()
    stems = stream.sample(_STEMS, 3)
    while len(names) < count:
        tail = bytes(stream.choice(_TAILS) for _ in range(stream.choice((0, 1, 2, 3, 9))))
        names[layout.name_value((stream.choice(stems) + tail)[: layout.name_bytes])] = None
    return list(names)
