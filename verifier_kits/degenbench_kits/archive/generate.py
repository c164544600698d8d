"""Making an `archive` task: the tree that must come out, and with it the archives."""

from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from operator import attrgetter
from typing import TypeVar

from degenbench import Task
from degenbench.kit import Draft, Generated, Span, Stream, write_json
from degenbench_kits.archive import files, material, names, traps
from degenbench_kits.archive.layers import Expected, Layer
from degenbench_kits.archive.variant import (
    TARS,
    WITH_ANY_MEMBER,
    WITH_HARD_LINKS,
    WITH_LEGACY_NAMES,
    ArchiveVariant,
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
        material.nest(draft.material, layers)

    legacy = sizes.shuffled(layer for layer in layers if layer.encoding != "utf-8")
    witnesses = [traps.legacy_names(layer) for layer in legacy]
    notes = files.Notes(
        delivery=layers[0].name,
        encodings={layer.name.rpartition("/")[2]: layer.encoding for layer in legacy[:stated]},
        known_names=tuple(sorted(witnesses[stated:])),
    )
    present |= {layer.encoding for layer in legacy}
    present |= {"nesting"} if len(layers) > 1 else set()
    by_path = attrgetter("path")
    manifest = files.Manifest(
        files=tuple(sorted(expected.files, key=by_path)),
        folders=tuple(sorted(expected.folders, key=by_path)),
        symlinks=tuple(sorted(expected.symlinks, key=by_path)),
        hardlinks=tuple(sorted(expected.hardlinks)),
    )
    (draft.public / notes.delivery).write_bytes(layers[0].packed())
    write_json(root / files.NOTES, notes)
    write_json(root / files.TRUTH, files.Truth(manifest=manifest, traps=tuple(sorted(present))))
    return Generated(blanks={"delivery": notes.delivery})


def secrets(task: Task) -> dict[str, bytes]:
    """The delivery holds the files, so what is secret is only what they must hash to."""
    wanted = task.read_model(files.TRUTH, files.Truth).manifest.files[:_SECRET_HASHES]
    return {f"the hash of file {n}": bytes.fromhex(f.sha256) for n, f in enumerate(wanted, start=1)}


def _dealt(stream: Stream, options: Iterable[T], count: int) -> list[T]:
    """Draws in which no option comes twice before each has come once."""
    return list(islice(cycle(stream.shuffled(options)), count))


def _plan_layers(
    variant: ArchiveVariant, legacy: int, expected: Expected, stream: Stream
) -> list[Layer]:
    """Each archive's format, compressions and encoding. The first is the outermost."""

    def draw(suitable: Sequence[Form], count: int) -> list[Form]:
        return _dealt(stream, [form for form in variant.formats if form in suitable], count)

    count = stream.between(*variant.archives)
    forms = draw(WITH_LEGACY_NAMES, legacy) + draw(variant.formats, count - legacy)
    needed = WITH_HARD_LINKS if variant.hardlinks[1] else WITH_ANY_MEMBER
    if not set(forms) & set(needed):
        forms[-1:] = draw(needed, 1) or forms[-1:]
    encodings = [*_dealt(stream, variant.encodings, legacy), *["utf-8"] * (count - legacy)]
    return [
        Layer(
            form=form,
            wrappers=_dealt(stream, variant.compressions, stream.between(*variant.wrappers)),
            encoding=encoding,
            stream=stream.fork(str(number)),
            expected=expected,
        )
        for number, (form, encoding) in enumerate(
            stream.shuffled(zip(forms, encodings, strict=True))
        )
    ]


def _nest(layers: list[Layer], variant: ArchiveVariant, stream: Stream) -> None:
    """The first archives form a chain of the full depth, and the others branch off anywhere."""
    depth = stream.between(*variant.depth)
    layers[0].name = "delivery" + _extension(layers[0], variant, stream)
    layers[0].add_folders()
    levels = {layers[0]: 1}
    for index, layer in enumerate(layers[1:], start=1):
        with_room = [each for each, level in levels.items() if level < depth]
        outer = layers[index - 1] if index < depth else stream.choice(with_room)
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

    def place(kinds: dict[str, traps.Trap], span: Span, suitable: list[Layer]) -> None:
        for kind in _dealt(stream, kinds, stream.between(*span)):
            kinds[kind](stream.choice(suitable))
            present.add(kind)

    in_utf8 = [layer for layer in layers if layer.encoding == "utf-8"]
    place({"decomposed": traps.decomposed, "twins": traps.twins}, variant.decomposed, in_utf8)
    place({"repeat": traps.repeat}, variant.repeats, of(WITH_ANY_MEMBER))
    place({"symlink": traps.symlink}, variant.symlinks, of(WITH_ANY_MEMBER))
    place({"hardlink": traps.hardlink}, variant.hardlinks, of(WITH_HARD_LINKS))
    place(traps.ESCAPES, variant.escapes, of(WITH_ANY_MEMBER))
    place(traps.DECOYS, variant.decoys, layers)
    for layer in stream.shuffled(of(TARS))[: stream.between(*variant.joined)]:
        layer.after_end.append(layer.keep(layer.file()))
        present.add("joined")
    return present
