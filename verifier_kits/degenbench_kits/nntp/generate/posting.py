"""Cutting the archive into posts, and drawing what goes wrong with each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice

from degenbench.kit import Stream
from degenbench_kits.nntp.generate import station
from degenbench_kits.nntp.generate.articles import Post, damage
from degenbench_kits.nntp.generate.encoders import Place
from degenbench_kits.nntp.shared.files import ARCHIVE, MIRROR, PRIMARY, Encoding, Fault
from degenbench_kits.nntp.variant import SMALLEST_PART, NntpVariant

Faults = dict[int, dict[str, Fault]]


def post_parts(
    archive: bytes, count: int, variant: NntpVariant, spools: Sequence[str], stream: Stream
) -> list[Post]:
    """The archive's parts in their true order."""
    least = max(SMALLEST_PART, len(archive) // count * 3 // 4)
    sizes = station.split(stream, len(archive), count, least)
    faults = _draw_faults(draw_parts(stream, count, variant), variant, spools, stream)
    dotted = set(stream.sample(range(count), stream.between(*variant.dotted)))
    numbers = list(range(1, count + 1))
    claimed = _disordered(stream, numbers) if variant.misleading_subjects else numbers
    names = [message_id(variant, number, stream) for number in numbers]
    encodings = _draw_encodings(variant, stream.fork("encodings"))
    mix_ups = stream.fork("mix-ups")
    posts = []
    for index, (offset, size) in enumerate(zip(accumulate(sizes, initial=0), sizes, strict=False)):
        is_misdelivered = "misdelivered" in faults.get(index, {}).values()
        posts.append(
            Post(
                names[index],
                _subject(claimed[index], count),
                archive[offset : offset + size],
                Place(ARCHIVE, index + 1, count, offset, len(archive)),
                claimed[index],
                "quoted-printable" if index in dotted else next(encodings),
                faults.get(index, {}),
                mix_ups.choice(_others(names, faults)) if is_misdelivered else None,
            )
        )
    return posts


def post_decoys(
    parts: list[Post], variant: NntpVariant, spools: Sequence[str], stream: Stream
) -> list[Post]:
    """Superseded uploads: a real part's Subject over slightly different data."""
    # A lost part has none, since a near copy would be another way to it.
    held = [part for part in parts if part.intact_on(spools)]
    originals = [stream.choice(held) for _ in range(stream.between(*variant.decoys))]
    return [
        replace(
            part,
            message_id=message_id(variant, number, stream),
            data=damage(part.data, stream),
            encoding=variant.encodings[0] if part.encoding == "quoted-printable" else part.encoding,
            faults={},
        )
        for number, part in enumerate(originals, start=len(parts) + 1)
    ]


def message_id(variant: NntpVariant, number: int, stream: Stream) -> str:
    """The Message-ID of the task's article with this number."""
    local = f"{variant.id_prefix}.{number:02}" if variant.id_prefix else stream.token(16)
    return f"<{local}@demo.invalid>"


def draw_parts(stream: Stream, count: int, variant: NntpVariant) -> Iterator[int]:
    """The parts' indexes in random order, but for `trouble_part`, which comes first."""
    order = stream.shuffled(range(count))
    return iter(sorted(order, key=lambda index: index + 1 != variant.trouble_part))


def _draw_faults(
    unassigned: Iterator[int], variant: NntpVariant, spools: Sequence[str], stream: Stream
) -> Faults:
    faults: Faults = {}
    single: list[tuple[tuple[int, int], str, Fault]] = [
        (variant.primary_lacks, PRIMARY, "lacking"),
        (variant.mirror_lacks, MIRROR, "lacking"),
        (variant.primary_corrupts, PRIMARY, "damaged"),
        (variant.mirror_corrupts, MIRROR, "damaged"),
    ]
    for span, spool, fault in single:
        faults |= {index: {spool: fault} for index in islice(unassigned, stream.between(*span))}
    further = stream.fork("further faults")

    def some(span: tuple[int, int]) -> Iterator[int]:
        return islice(unassigned, further.between(*span))

    nowhere: dict[str, Fault] = dict.fromkeys(spools, "lacking")
    either: list[Fault] = ["lacking", "damaged"]
    faults |= {index: {PRIMARY: "truncated"} for index in some(variant.truncated)}
    faults |= {index: {PRIMARY: "misdelivered"} for index in some(variant.misdelivered)}
    # With no other copy, only asking again gets it.
    faults |= {index: {**nowhere, PRIMARY: "dropped"} for index in some(variant.dropped)}
    faults |= dict.fromkeys(some(variant.lost), nowhere)
    for index in some(variant.far):
        keeper = further.choice(spools[2:])
        faults[index] = {spool: further.choice(either) for spool in spools if spool != keeper}
    return faults


def _draw_encodings(variant: NntpVariant, stream: Stream) -> Iterator[Encoding]:
    """In rounds, so that each has its turn before any has a second."""
    while True:
        yield from stream.shuffled(variant.encodings)


def _others(names: list[str], faults: Faults) -> list[str]:
    """A part that the primary lacks must not turn up there by mistake."""
    return [name for n, name in enumerate(names) if PRIMARY not in faults.get(n, ())]


def _subject(number: int, count: int) -> str:
    width = max(2, len(str(count)))
    return f"{ARCHIVE} ({number:0{width}}/{count:0{width}})"


def _disordered(stream: Stream, items: Sequence[int]) -> list[int]:
    while (order := stream.shuffled(items)) == sorted(items):
        pass
    return order
