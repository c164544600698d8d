"""Making an `archive` task: the tree that must come out, and with it the archives."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import cycle, islice
from typing import TypeVar

from degenbench import Task
from degenbench.kit import Draft, Generated, Span, Stream, write_json
from degenbench_kits.archive import shared
from degenbench_kits.archive.generate import material, names, traps
from degenbench_kits.archive.generate.layers import Expected, Layer
from degenbench_kits.archive.generate.salvage.placing import add_salvage
from degenbench_kits.archive.generate.unseen.delivery import add_unseen
from degenbench_kits.archive.generate.wording import EXTRACTOR_RULES, blanks_for
from degenbench_kits.archive.variant import (
    TARS,
    WITH_ANY_MEMBER,
    WITH_HARD_LINKS,
    WITH_LEGACY_NAMES,
    ArchiveVariant,
    Compression,
    Form,
)

T = TypeVar("T")

_SECRET_HASHES = 8


def generate(draft: Draft[ArchiveVariant]) -> Generated:
    """Write the delivery, the sender's notes and the truth."""
    variant, stream, root = draft.variant, draft.stream, draft.root
    sizes, expected = stream.fork("sizes"), Expected()
    stated, provable = sizes.between(*variant.stated), sizes.between(*variant.provable)
    layers = _plan_layers(variant, stated + provable, expected, stream.fork("layers"))
    _nest(layers, variant, stream.fork("nesting"))
    count = max(sizes.between(*variant.files), len(layers))
    for layer in islice(cycle(layers), count):
        layer.add(layer.keep(layer.file()))
    present = _set_traps(layers, variant, stream.fork("traps"))
    if draft.material:
        material.nest(
            draft.material, layers, has_programs=bool(variant.torn[1] or variant.house_archives[1])
        )
    salvage = add_salvage(draft, layers)

    legacy = sizes.shuffled(layer for layer in layers if layer.encoding != "utf-8")
    legacy.sort(key=lambda layer: _is_assumed(layer.encoding))
    witnesses = [traps.legacy_names(layer) for layer in legacy]
    needs_salvage = bool(salvage["torn"] or salvage["house"])
    notes = (shared.SalvageNotes if needs_salvage else shared.Notes)(
        delivery=layers[0].name,
        encodings={layer.name.rpartition("/")[2]: layer.encoding for layer in legacy[:stated]},
        known_names=tuple(sorted(witnesses[stated:])),
    )
    if unseen := add_unseen(draft):
        notes = shared.ExtractorNotes(**{**notes.model_dump(), "needs_salvage": needs_salvage})
    present |= {layer.encoding for layer in legacy}
    others = {
        "compressed_log": salvage["backup"],
        "nesting": len(layers) > 1,
        "provable": provable,
        "misnamed": variant.misleading_extensions or "false_extension" in present,
        "zip": salvage["torn"] or any(layer.form == "zip" for layer in layers),
        "flagged": any(layer.form == "zip" for layer in legacy),
    }
    present |= {name for name, holds in others.items() if holds}
    (draft.public / notes.delivery).write_bytes(layers[0].packed())
    write_json(root / shared.NOTES, notes)
    truth = shared.Truth(
        manifest=expected.manifest(),
        traps=tuple(sorted(present)),
        baits=tuple(expected.baits),
        unseen=unseen,
        inferred=tuple(expected.inferred),
    )
    write_json(root / shared.TRUTH, truth)
    blanks = blanks_for(
        layers, present | EXTRACTOR_RULES if unseen else present, has_exports=bool(salvage["house"])
    )
    extractor = {"extractor": shared.PROGRAM if unseen else "", "seconds": shared.LIMITS.seconds}
    return Generated(blanks={"delivery": notes.delivery, **blanks, **salvage, **extractor})


def mechanisms(task: Task) -> list[str]:
    """Its traps, and the rules of its house format that no sample states."""
    readings = (path.split("/")[2] for path in task.files if path.startswith(shared.READINGS))
    quirks = [name.removesuffix("_overlooked") for name in readings if name.endswith("_overlooked")]
    return [*task.read_model(shared.TRUTH, shared.Truth).traps, *quirks]


def secrets(task: Task) -> dict[str, bytes]:
    """The delivery holds the files, so what is secret is only what they must hash to."""
    wanted = task.read_model(shared.TRUTH, shared.Truth).manifest.files[:_SECRET_HASHES]
    return {f"the hash of file {n}": bytes.fromhex(f.sha256) for n, f in enumerate(wanted, start=1)}


def _dealt(stream: Stream, options: Iterable[T], count: int) -> list[T]:
    """Draws in which no option comes twice before each has come once."""
    return list(islice(cycle(stream.shuffled(options)), count))


def _is_assumed(encoding: str) -> bool:
    """Tools fall back on this one, so it shows nothing of how a solver reads the notes."""
    return encoding == "cp437"


def _plan_layers(
    variant: ArchiveVariant, legacy: int, expected: Expected, stream: Stream
) -> list[Layer]:
    """Each archive's format, compressions and encoding. The first is the outermost."""

    def draw(suitable: Sequence[Form], count: int, first: Collection[Form] = ()) -> list[Form]:
        options = stream.shuffled(form for form in variant.formats if form in suitable)
        return list(islice(cycle(sorted(options, key=lambda form: form not in first)), count))

    count = stream.between(*variant.archives)
    # Only a ZIP of legacy names shows what its UTF-8 flag is for.
    forms = draw(WITH_LEGACY_NAMES, legacy, first=["zip"])
    forms += draw(variant.formats, count - legacy, first=set(variant.formats) - set(forms))
    needed = WITH_HARD_LINKS if variant.hardlinks[1] else WITH_ANY_MEMBER
    if not set(forms) & set(needed):
        forms[-1:] = draw(needed, 1) or forms[-1:]
    dealt = cycle(sorted(stream.shuffled(variant.encodings), key=_is_assumed))
    encodings = [*islice(dealt, legacy), *["utf-8"] * (count - legacy)]
    wrappers = _wrappers(variant, count, stream)
    return [
        Layer(
            form=form,
            wrappers=next(wrappers),
            encoding=encoding,
            stream=stream.fork(str(number)),
            expected=expected,
        )
        for number, (form, encoding) in enumerate(
            stream.shuffled(zip(forms, encodings, strict=True))
        )
    ]


def _wrappers(
    variant: ArchiveVariant, archives: int, stream: Stream
) -> Iterator[list[Compression]]:
    """One archive gets the most that are allowed, and each compression is used if possible."""
    most = variant.wrappers[1]
    counts = [most, *(stream.between(*variant.wrappers) for _ in range(archives - 1))]
    while sum(counts) < min(len(variant.compressions), most * archives):
        counts[counts.index(min(counts))] += 1
    dealt = cycle(stream.shuffled(variant.compressions))
    return (list(islice(dealt, count)) for count in stream.shuffled(counts))


def _nest(layers: list[Layer], variant: ArchiveVariant, stream: Stream) -> None:
    """The first archives form a chain of the full depth, and the others branch off anywhere."""
    depth = stream.between(*variant.depth)
    layers[0].name = "delivery" + _extension(layers[0], variant, stream)
    layers[0].add_folders()
    levels = {layers[0]: 1}
    for index, layer in enumerate(layers[1:], start=1):
        shallow = [each for each, level in levels.items() if level < depth]
        outer = layers[index - 1] if index < depth else stream.choice(shallow)
        levels[layer] = levels[outer] + 1
        layer.name = outer.path(extension=_extension(layer, variant, stream))
        layer.prefix = f"{outer.prefix}{layer.name}/"
        layer.add_folders()
        outer.inner.append(layer)


def _extension(layer: Layer, variant: ArchiveVariant, stream: Stream) -> str:
    true = "".join(names.TRUE_EXTENSIONS[name] for name in (layer.form, *layer.wrappers))
    if not variant.misleading_extensions:
        return true
    return stream.choice([false for false in names.FALSE_EXTENSIONS if not true.endswith(false)])


def _set_traps(layers: list[Layer], variant: ArchiveVariant, stream: Stream) -> set[str]:
    """Put each trap in an archive that can hold it, and return the kinds that were set."""
    present: set[str] = set()

    def of(forms: Sequence[Form]) -> list[Layer]:
        return [layer for layer in layers if layer.form in forms]

    def place(kinds: Mapping[str, traps.Trap], count: int, suitable: list[Layer]) -> None:
        for kind in _dealt(stream, kinds, count):
            kinds[kind](stream.choice(suitable))
            present.add(kind)

    def some(span: Span) -> int:
        return stream.between(*span)

    in_utf8, any_member = [each for each in layers if each.encoding == "utf-8"], of(WITH_ANY_MEMBER)
    place({"unicode_name": traps.unicode_name}, 1, in_utf8)
    place({"lookalikes": traps.lookalikes}, 1, layers)
    place({"decomposed": traps.twins}, min(count := some(variant.decomposed), 1), in_utf8)
    place({"decomposed": traps.decomposed}, max(count - 1, 0), in_utf8)
    place({"repeat": traps.repeat}, some(variant.repeats), any_member)
    # The first has a target to decode, if any archive needs that.
    in_legacy = [each for each in any_member if each not in in_utf8] or any_member
    place({"symlink": traps.symlink}, min(count := some(variant.symlinks), 1), in_legacy)
    if count and in_legacy[0] not in in_utf8:
        present.add("legacy_target")
    place({"symlink": traps.symlink}, max(count - 1, 0), any_member)
    place({"hardlink": traps.hardlink}, some(variant.hardlinks), of(WITH_HARD_LINKS))
    if count := some(variant.escapes):
        # A solver may be careless with one format or one layer only, so each archive gets these.
        for layer in any_member:
            traps.dot_dot(layer)
        present.add("dot_dot")
        place({"harmless_dots": traps.harmless_dots}, 1, any_member)
        # What leaves an inner archive is still within the destination, and so is easier to miss.
        place(traps.ESCAPES, count - 1, [each for each in any_member if each.prefix] or any_member)
    place(traps.DECOYS, some(variant.decoys), layers)
    for layer in stream.shuffled(of(TARS))[: stream.between(*variant.joined)]:
        layer.after_end.append(layer.keep(layer.file()))
        present.add("joined")
    return present
