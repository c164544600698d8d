"""Making a `disk` task: a sound volume first, and then the damage, with a record of both."""

from itertools import islice
from pathlib import Path
from textwrap import fill

from degenbench import Task, UsageError
from degenbench.formats import sha256_many
from degenbench.kit import Draft, Generated, Stream, scratch_folder, write_json
from degenbench_kits.disk.generate import habits, history
from degenbench_kits.disk.generate.array.members import Story, spread
from degenbench_kits.disk.generate.contents import File, draw_files, exposed
from degenbench_kits.disk.generate.damage import Disk
from degenbench_kits.disk.generate.material import OWN_FOLDER, file_systems_for, own_files
from degenbench_kits.disk.generate.reformatted import reformat
from degenbench_kits.disk.generate.volumes import VOLUMES
from degenbench_kits.disk.generate.volumes.journalled import Journalled
from degenbench_kits.disk.generate.volumes.programs import version
from degenbench_kits.disk.shared import files
from degenbench_kits.disk.shared.files import SECTOR, Cause
from degenbench_kits.disk.shared.ranges import without
from degenbench_kits.disk.variant import DiskVariant

_SAMPLE_BYTES = 64
_HOLE = bytes(1 << 16)
_CAUSES: dict[Cause, str] = {
    "reused": "if its cluster went to a later file",
    "bad_sector": "if its sector was not read",
    "truncated": "if it lay beyond the end of the image",
}


def generate(draft: Draft[DiskVariant]) -> Generated:
    """Write the image, its map file, the request, the originals and the truth."""
    variant, stream, root = draft.variant, draft.stream, draft.root
    if draft.material and (variant.journal_only or variant.reformatted):
        raise UsageError(
            "a disk with journal_only takes no material, nor one that is reformatted; choose "
            "another preset"
        )
    if stream.fork("reformatted").chance(variant.reformatted):
        return _generate_reformatted(draft)
    if (members := stream.fork("members").choice(variant.array)) != "none":
        return _generate_array(draft, members)
    layout, harm = stream.fork("layout"), stream.fork("damage")
    own = own_files(draft.material, variant, stream.fork("material"))
    kind = layout.choice(file_systems_for(own, variant))
    table = layout.choice(variant.partition_table)
    structure = layout.choice(variant.structures_of(kind))
    first_sector = 0 if table == "none" else layout.choice((63, 2048, layout.between(8, 400) * 8))
    with scratch_folder() as scratch:
        wanted = draw_files(variant, own, stream.fork("files"))
        size = sum(len(file.data) for file in own)
        make = Journalled if variant.journal_only else VOLUMES[kind]
        volume = make(scratch / "volume", kind, size, stream.fork("volume"))
        history.play(volume, wanted, first_sector, stream.fork("history"))
        tools = {name: version(scratch, name, flag) for name, flag in volume.version_flags.items()}
        disk = Disk(volume, first_sector * SECTOR, harm)
        disk.spoil_free_sector(wanted)
    for file in own:
        disk.write(file)
    # NTFS keeps the only other copy of its boot sector at its very end.
    cut = 0 if (kind, structure) == ("ntfs", "boot_sector") else harm.between(*variant.truncated)
    _spoil(disk, wanted, harm.between(*variant.bad_sectors), cut, harm)
    ours = [file for file in wanted if not file.is_own]
    zeroed = _before_the_cut_first(exposed(ours), _cut_off(wanted, cut), harm)
    zeros = {f.path: disk.zero_sectors_of(f) for f in zeroed[: harm.between(*variant.zero_filled)]}
    if table == "intact":
        disk.add_partition_table()
    if structure != "intact":
        disk.zero(volume.place_of(structure))
    (draft.public / files.MAP).write_bytes(disk.rescue().encode())
    if cut:
        disk.truncate_in(exposed(wanted)[-cut])
    _write_sparse(draft.public / files.IMAGE, disk.image)

    wanted.sort(key=lambda file: file.path)
    originals = tuple(
        files.Original(
            path=file.path,
            size=len(file.data),
            sha256=digest,
            fate=file.fate,
            extents=tuple(disk.extents_of(file)),
            losses=tuple(disk.losses_of(file)),
            zeros=(zeros[file.path],) if file.path in zeros else (),
        )
        for file, digest in zip(wanted, sha256_many(file.data for file in wanted), strict=True)
    )
    truth = files.Truth(
        file_system=kind,
        cluster_bytes=volume.cluster_bytes,
        volume_start=first_sector * SECTOR,
        table=table,
        structure=structure,
        truncated=bool(cut),
        files=originals,
    )
    _store(root, truth, wanted)
    return Generated(tools=tools, blanks=_blanks(truth, variant))


def _generate_array(draft: Draft[DiskVariant], members: files.Members) -> Generated:
    variant, stream = draft.variant, draft.stream
    with scratch_folder() as scratch:
        wanted = draw_files(variant, [], stream.fork("files"))
        volume = Journalled(scratch / "volume", "ext4", 0, stream.fork("volume"))
        habits.assign(wanted, variant, volume.cluster_bytes, stream.fork("habits"))
        illusions = history.play(volume, wanted, 0, stream.fork("history"))
        tools = {name: version(scratch, name, flag) for name, flag in volume.version_flags.items()}
    wanted.sort(key=lambda file: file.path)
    array, originals = spread(
        Story(volume, wanted, illusions), variant, members, draft.public, stream.fork("array")
    )
    truth = files.Truth(
        file_system="ext4",
        cluster_bytes=volume.cluster_bytes,
        volume_start=0,
        table="none",
        structure="intact",
        truncated=False,
        files=originals,
        array=array,
    )
    _store(draft.root, truth, wanted)
    return Generated(tools=tools, blanks=_blanks(truth, variant))


def _generate_reformatted(draft: Draft[DiskVariant]) -> Generated:
    image, wanted, truth, tools = reformat(draft.variant, draft.stream.fork("card"))
    _write_sparse(draft.public / files.IMAGE, image)
    (draft.public / files.MAP).write_text(f"0x0 + 1\n0x0 {len(image):#x} +\n")
    _store(draft.root, truth, wanted)
    return Generated(tools=tools, blanks=_blanks(truth, draft.variant))


def _store(root: Path, truth: files.Truth, wanted: list[File]) -> None:
    request = tuple(files.Wanted(path=file.path, size=file.size) for file in truth.files)
    write_json(root / files.TRUTH, truth)
    write_json(root / files.REQUEST, files.Request(files=request))
    for file in wanted:
        path = root / files.ORIGINALS / file.path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.data)


def mechanisms(task: Task) -> list[str]:
    """Its file system, the damage to it and to any array, and what befell its files."""
    truth = task.read_model(files.TRUTH, files.Truth)
    found = [truth.file_system, f"table {truth.table}", f"structure {truth.structure}"]
    found += ["reformatted"] * truth.is_reformatted
    if array := truth.array:
        found += [f"LVM {array.lvm}", *["stale member"] * (array.stale is not None)]
    return found + [each for file in truth.files for each in (file.fate, file.habit) if each]


def secrets(task: Task) -> dict[str, bytes]:
    """A file's hash, and lost bytes: if those showed anywhere, they would not be lost."""
    truth = task.read_model(files.TRUTH, files.Truth)
    originals = truth.files
    samples = (
        (task.path / files.ORIGINALS / file.path).read_bytes()[start:end][-_SAMPLE_BYTES:]
        for file in originals
        # A designer's files may well repeat themselves.
        if not file.zeros and not file.path.startswith(f"{OWN_FOLDER}/")
        for start, end in file.lost
        # Parity shows the part of a sector that lies beside the zeros after another file's end.
        if end - start >= _SAMPLE_BYTES and not truth.array
    )
    lost = {f"lost stretch {n}": data for n, data in enumerate(islice(samples, 2), start=1)}
    return {"the hash of the first file": bytes.fromhex(originals[0].sha256), **lost}


def _cut_off(wanted: list[File], cut: int) -> list[File]:
    return exposed(wanted)[-cut:] if cut else []


def _before_the_cut_first(options: list[File], cut_off: list[File], stream: Stream) -> list[File]:
    """In random order. Harm beyond the image's end would not show, so the first lies before it."""
    order = stream.shuffled(options)
    first = next((file for file in order if file not in cut_off), None)
    return sorted(order, key=lambda file: file is not first)


def _spoil(disk: Disk, wanted: list[File], count: int, cut: int, stream: Stream) -> None:
    """Give files bad sectors. Unless another file is wholly lost, the last of several is."""
    spoilt = _before_the_cut_first(exposed(wanted), _cut_off(wanted, cut), stream)[:count]
    for file in spoilt[:1]:
        disk.spoil_row_of(file)
    for file in spoilt:
        disk.spoil_sectors_of(file)
    if spoilt[1:] and all(file.fate != "replaced" for file in wanted):
        disk.spoil_all_of(spoilt[-1])


def _blanks(truth: files.Truth, variant: DiskVariant) -> dict[str, object]:
    """The instruction has a rule only if some file bears it out."""
    causes = {loss.cause for file in truth.files for loss in file.losses}
    listed = ", or ".join(text for cause, text in _CAUSES.items() if cause in causes)
    has_zeros = any(without(file.zeros, file.lost) for file in truth.files)
    return {
        "array": truth.array is not None,
        "reformatted": truth.is_reformatted,
        "journal": variant.journal_only,
        "losses": fill(
            f"A byte of a file is **lost** {listed or 'if it is not in the image'}.", 100
        ),
        "zeros": " Files may hold zeros of their own." if has_zeros else "",
    }


def _write_sparse(path: Path, image: bytes | bytearray) -> None:
    with path.open("wb") as file:
        for at in range(0, len(image), len(_HOLE)):
            if (chunk := image[at : at + len(_HOLE)]) != _HOLE:
                file.seek(at)
                file.write(chunk)
        file.truncate(len(image))
