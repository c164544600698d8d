"""Setting the archives that need salvage within each other, and within the ordinary ones."""

import stat
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle

from degenbench.kit import Draft, Stream
from degenbench_kits.archive.generate import names
from degenbench_kits.archive.generate.layers import Layer
from degenbench_kits.archive.generate.salvage.house import Format, Journal
from degenbench_kits.archive.generate.salvage.torn import torn_zip
from degenbench_kits.archive.generate.salvage.volumes import volume_set
from degenbench_kits.archive.generate.writers import Member, compress, pack
from degenbench_kits.archive.shared import READINGS, Entry
from degenbench_kits.archive.variant import QUIRKS, ArchiveVariant, Quirk


def add_salvage(draft: Draft[ArchiveVariant], layers: Sequence[Layer]) -> dict[str, object]:
    """Add what the variant asks for, write the volumes and the readings, and return the blanks."""
    variant, stream = draft.variant, draft.stream.fork("salvage")
    count = stream.between(*variant.volumes)
    backups = [_layer(layers[0], f"backup-{stream.token(6)}", "", stream)] if count else []
    torn: list[tuple[Layer, Layer]] = []
    for _ in range(stream.between(*variant.torn)):
        host = stream.choice([*backups, *(zip_ for _, zip_ in torn)] or layers)
        torn.append((host, _within(host, stream)))
    mark = ""
    if houses := stream.between(*variant.house_archives):
        hidden = [*(zip_ for _, zip_ in reversed(torn)), *backups]
        mark = _add_house(draft, houses, layers, hidden or layers, stream)
    # The innermost first, since a host needs the bytes.
    for host, layer in reversed(torn):
        inner = replace(_within(layer, stream), form="zip")
        for _ in range(3):
            inner.add(inner.keep(inner.file()))
        data, readings = torn_zip(layer, layer.file(inner.name, inner.packed()))
        host.add(host.file(layer.name, data))
        _write_readings(draft, layer, readings)
    for layer in backups:
        stale, lost = stream.between(*variant.stale_volumes), stream.between(*variant.lost_volumes)
        volumes, readings = volume_set(layer, count, stale, loses_one=bool(lost))
        (draft.public / layer.name).mkdir()
        for volume in volumes:
            (draft.public / layer.name / f"{stream.token(8)}.vol").write_bytes(volume)
        _write_readings(draft, layer, readings)
    return {
        "salvage": bool(backups or torn or mark),
        "backup": backups[0].name if backups else "",
        "torn": bool(torn),
        "house": mark,
    }


def _layer(host: Layer, name: str, above: str, stream: Stream, *, folders: bool = True) -> Layer:
    layer = Layer(
        form="pax",
        wrappers=[],
        encoding="utf-8",
        stream=stream.fork(name),
        expected=host.expected,
        name=name,
        prefix=f"{above}{name}/",
    )
    if folders:
        layer.add_folders()
    return layer


def _within(host: Layer, stream: Stream, *, folders: bool = True) -> Layer:
    name = host.path(stream.choice(names.PLAIN), stream.choice(names.FALSE_EXTENSIONS))
    return _layer(host, name, host.prefix, stream, folders=folders)


def _add_house(
    draft: Draft[ArchiveVariant],
    count: int,
    layers: Sequence[Layer],
    hidden: Sequence[Layer],
    stream: Stream,
) -> str:
    """The sample at the top has no quirk. What shows each quirk lies where salvage is needed."""
    form = Format.drawn(stream.fork("format"))
    quirks = stream.sample(QUIRKS, stream.between(*draft.variant.house_quirks))
    listed = quirks[: stream.between(*draft.variant.house_listings)]

    def add(host: Layer, has: Sequence[Quirk], export_host: Layer | None = None) -> None:
        layer = _within(host, stream)
        journal = Journal(form, layer, has)
        members = sorted(journal.tree.values(), key=lambda member: member.name)
        host.add(host.file(layer.name, form.packed(journal.records, layer.stream)))
        _keep_all(layer, members)
        readings = {"right": pack("pax", members)}
        if export_host and has and has[0] in listed:
            name = export_host.path(extension=stream.choice((".txt", ".log")))
            export_host.add(export_host.keep(export_host.file(name, _listing(members))))
        elif export_host:
            export = _within(export_host, stream, folders=False)
            export_host.add(export_host.file(export.name, compress("gzip", readings["right"])))
            _keep_all(export, members)
        else:
            layer.expected.inferred.append(layer.prefix)
            for quirk in has:
                readings[f"{quirk}_overlooked"] = pack("pax", form.misread(journal.records, quirk))
        _write_readings(draft, layer, readings)

    add(layers[0], (), layers[0])
    for quirk, host in zip(quirks, cycle(hidden)):
        add(stream.choice(layers), [quirk], host)
    for _ in range(count):
        add(stream.choice([*layers, *hidden]), quirks)
    return form.mark.hex(" ")


def _listing(members: Sequence[Member]) -> bytes:
    lines = ["mode           size modified (UTC)      path"]
    for member in members:
        mode = stat.filemode(member.mode | (stat.S_IFREG if member.data else stat.S_IFDIR))
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(member.mtime))
        lines.append(f"{mode} {len(member.data):8} {when} {member.name}")
    return "".join(f"{line}\n" for line in lines).encode()


def _keep_all(layer: Layer, members: Sequence[Member]) -> None:
    for member in members:
        if member.kind == "file":
            layer.keep(member)
        elif member not in layer.folders:
            entry = Entry(path=layer.prefix + member.name, mode=f"{member.mode:o}")
            layer.expected.folders.append(entry)


def _write_readings(
    draft: Draft[ArchiveVariant], layer: Layer, readings: Mapping[str, bytes]
) -> None:
    for reading, data in readings.items():
        (folder := draft.root / READINGS / reading).mkdir(parents=True, exist_ok=True)
        (folder / layer.name.rpartition("/")[2]).write_bytes(compress("gzip", data))
