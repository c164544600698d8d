"""Drawing the features, and writing the unseen delivery with its truth and its readings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from degenbench.kit import Draft
from degenbench_kits.archive.generate import names
from degenbench_kits.archive.generate.layers import Expected, Layer
from degenbench_kits.archive.generate.unseen import cpios, tars, zips
from degenbench_kits.archive.generate.unseen.case import Case
from degenbench_kits.archive.generate.writers import Member, compress, pack
from degenbench_kits.archive.shared import UNSEEN, UNSEEN_READINGS, Entry, Manifest
from degenbench_kits.archive.variant import ArchiveVariant, Feature

_CASES: dict[Feature, Callable[[Layer], Case]] = {
    "gnu_sparse": tars.gnu_sparse,
    "pax_sparse": tars.pax_sparse,
    "incremental": tars.incremental,
    "global_header": tars.global_header,
    "long_names": tars.long_names,
    "early_times": tars.early_times,
    "appended": tars.appended,
    "v7": tars.v7,
    "link_chains": tars.link_chains,
    "lookalikes": tars.lookalikes,
    "several_streams": tars.several_streams,
    "unicode_paths": zips.unicode_paths,
    "ntfs_times": zips.ntfs_times,
    "streamed": zips.streamed,
    "two_devices": cpios.two_devices,
}


def add_unseen(draft: Draft[ArchiveVariant]) -> Manifest | None:
    """What the extractor must make of the unseen delivery, if the variant asks for one."""
    variant, stream = draft.variant, draft.stream.fork("unseen")
    features = stream.sample(dict.fromkeys(variant.features), stream.between(*variant.unseen))
    if not features:
        return None
    expected = Expected()
    outer = Layer(form="pax", wrappers=["gzip"], encoding="utf-8", stream=stream, expected=expected)
    trees: dict[str, list[Member]] = {}
    misread: dict[Feature, dict[str, list[Member]]] = {}
    for feature in features:
        case = _CASES[feature](replace(outer, stream=stream.fork(feature)))
        name = outer.path(extension=stream.choice(names.FALSE_EXTENSIONS))
        is_wrapped = feature != "lookalikes" and stream.chance(0.4)
        data = compress(stream.choice(tars.COMPRESSIONS), case.data) if is_wrapped else case.data
        outer.add(outer.file(name, data))
        trees[name] = _below(name, case.right)
        misread[feature] = {name: _below(name, case.misread)}
        _keep(outer, trees[name], has_modes=case.has_modes)
    (draft.root / UNSEEN_READINGS).mkdir(parents=True)
    (draft.root / UNSEEN).write_bytes(outer.packed())
    readings: Mapping[str, dict[str, list[Member]]] = {
        "right": {},
        **{f"{feature}_misread": tree for feature, tree in misread.items()},
    }
    for reading, changes in readings.items():
        members = [member for tree in (trees | changes).values() for member in tree]
        (draft.root / UNSEEN_READINGS / reading).write_bytes(compress("gzip", pack("pax", members)))
    return expected.manifest()


def _below(folder: str, members: Sequence[Member]) -> list[Member]:
    return [
        replace(m, name=f"{folder}/{m.name}", link=f"{folder}/" * (m.kind == "hardlink") + m.link)
        for m in members
    ]


def _keep(layer: Layer, members: Sequence[Member], *, has_modes: bool) -> None:
    expected, by_name = layer.expected, {member.name: member for member in members}
    for member in members:
        if member.kind == "folder":
            expected.folders.append(Entry(path=member.name, mode=f"{member.mode:o}"))
        elif member.kind == "hardlink":
            layer.keep(replace(by_name[member.link], name=member.name))
            expected.hardlinks.append((member.link, member.name))
        else:
            layer.keep(member)
            if not has_modes:
                expected.files[-1] = expected.files[-1].model_copy(update={"mode": None})
