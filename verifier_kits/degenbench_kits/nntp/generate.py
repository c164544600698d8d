"""Making an `nntp` task: the archive first, and the articles and faults from it."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path

from degenbench import Task
from degenbench.kit import Draft, Generated, Stream, write_json
from degenbench_kits.nntp import articles, files, station
from degenbench_kits.nntp.files import ARCHIVE, MIRROR, PRIMARY
from degenbench_kits.nntp.variant import SMALLEST_PART, NntpVariant


@dataclass(frozen=True)
class _Post:
    message_id: str
    subject: str
    data: bytes
    dotted: bool = False
    lacking_on: str | None = None
    damaged_on: str | None = None


def generate(draft: Draft[NntpVariant]) -> Generated:
    """Write the catalog, the manifest, the spools and the truth."""
    variant, stream, root = draft.variant, draft.stream, draft.public.parent
    sizes = stream.fork("sizes")
    size = sizes.between(*variant.archive_bytes)
    size += -size % station.RECORD
    contents = station.make_files(stream.fork("files"), sizes.between(*variant.files), size)
    archive = station.pack(contents)
    parts = _post_parts(archive, sizes.between(*variant.parts), variant, stream.fork("parts"))
    decoys = _post_decoys(parts, variant, stream.fork("decoys"))
    catalog = _catalog(parts, decoys, variant, stream.fork("catalog"))
    manifest = files.Manifest(
        archive=files.Contents(size=len(archive), sha256=_sha256(archive)),
        parts=tuple(
            files.Part(number=n, message_id=p.message_id, size=len(p.data), sha256=_sha256(p.data))
            for n, p in enumerate(parts, start=1)
        ),
        files=tuple(
            files.File(path=path, size=len(data), sha256=_sha256(data))
            for path, data in contents.items()
        ),
    )
    listed = Counter(entry.message_id for entry in catalog.entries)
    truth = files.Truth(
        manifest=manifest,
        catalog=files.CatalogFigures(
            entries=len(catalog.entries),
            unique=len(listed),
            repeated=tuple(sorted(name for name, times in listed.items() if times > 1)),
        ),
        intact_on={
            p.message_id: tuple(
                s for s in (PRIMARY, MIRROR) if s not in (p.lacking_on, p.damaged_on)
            )
            for p in parts
        },
        dotted=tuple(part.message_id for part in parts if part.dotted),
        samples=tuple(data.splitlines()[-1].decode() for data in islice(contents.values(), 8)),
    )
    write_json(root / files.CATALOG, catalog)
    write_json(root / files.MANIFEST, manifest)
    write_json(root / files.TRUTH, truth)
    _write_spools(root, [*parts, *decoys], stream.fork("spools"))
    return Generated(blanks={"group": files.GROUP})


def secrets(task: Task) -> dict[str, bytes]:
    """The manifest is public, so the only secret is the data itself."""
    samples = task.read_model(files.TRUTH, files.Truth).samples
    return {f"the contents of file {n}": text.encode() for n, text in enumerate(samples, start=1)}


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _message_id(variant: NntpVariant, number: int, stream: Stream) -> str:
    local = f"{variant.id_prefix}.{number:02}" if variant.id_prefix else stream.token(16)
    return f"<{local}@demo.invalid>"


def _subject(number: int, count: int) -> str:
    width = max(2, len(str(count)))
    return f"{ARCHIVE} ({number:0{width}}/{count:0{width}})"


def _draw_parts(stream: Stream, count: int, variant: NntpVariant) -> Iterator[int]:
    """The parts' indexes in random order, but for `trouble_part`, which comes first."""
    order = stream.shuffled(range(count))
    return iter(sorted(order, key=lambda index: index + 1 != variant.trouble_part))


def _disordered(stream: Stream, items: Sequence[int]) -> list[int]:
    while (order := stream.shuffled(items)) == sorted(items):
        pass
    return order


def _post_parts(archive: bytes, count: int, variant: NntpVariant, stream: Stream) -> list[_Post]:
    least = max(SMALLEST_PART, len(archive) // count * 3 // 4)
    sizes = station.split(stream, len(archive), count, least)
    pieces = [archive[end - size : end] for size, end in zip(sizes, accumulate(sizes), strict=True)]
    unassigned = _draw_parts(stream, count, variant)

    def assign(on_primary: tuple[int, int], on_mirror: tuple[int, int]) -> dict[int, str]:
        spans = {PRIMARY: on_primary, MIRROR: on_mirror}
        return {
            index: spool
            for spool, span in spans.items()
            for index in islice(unassigned, stream.between(*span))
        }

    lacking = assign(variant.primary_lacks, variant.mirror_lacks)
    damaged = assign(variant.primary_corrupts, variant.mirror_corrupts)
    dotted = set(stream.sample(range(count), stream.between(*variant.dotted)))
    numbers = list(range(1, count + 1))
    claimed = _disordered(stream, numbers) if variant.misleading_subjects else numbers
    return [
        _Post(
            _message_id(variant, index + 1, stream),
            _subject(claimed[index], count),
            piece,
            index in dotted,
            lacking.get(index),
            damaged.get(index),
        )
        for index, piece in enumerate(pieces)
    ]


def _post_decoys(parts: list[_Post], variant: NntpVariant, stream: Stream) -> list[_Post]:
    """Superseded uploads: a real part's Subject over slightly different data."""
    originals = [stream.choice(parts) for _ in range(stream.between(*variant.decoys))]
    return [
        _Post(_message_id(variant, number, stream), part.subject, _damage(part.data, stream))
        for number, part in enumerate(originals, start=len(parts) + 1)
    ]


def _damage(data: bytes, stream: Stream) -> bytes:
    """Change eight bytes; the right value of just one could be found from the hash."""
    damaged = bytearray(data)
    for offset in stream.sample(range(0, len(data), len(data) // 64), 8):
        damaged[offset] ^= stream.between(1, 7)
    return bytes(damaged)


def _catalog(
    parts: list[_Post], decoys: list[_Post], variant: NntpVariant, stream: Stream
) -> files.Catalog:
    repeats = islice(_draw_parts(stream, len(parts), variant), stream.between(*variant.repeats))
    entries = [(post.message_id, post.subject) for post in (*parts, *decoys)]
    for index in repeats:
        # Under a Subject of its own, the repeat survives any deduplication by Subject.
        suffix = " [repost]" if variant.misleading_subjects else ""
        entries.append((parts[index].message_id, parts[index].subject + suffix))
    position = {part.message_id: index for index, part in enumerate(parts)}
    while True:
        entries = stream.shuffled(entries)
        order = list(dict.fromkeys(position[name] for name, _ in entries if name in position))
        if order != sorted(order):
            listed = (files.CatalogEntry(message_id=name, subject=text) for name, text in entries)
            return files.Catalog(group=files.GROUP, entries=tuple(listed))


def _write_spools(root: Path, posts: list[_Post], stream: Stream) -> None:
    held: dict[str, list[files.StoredArticle]] = {PRIMARY: [], MIRROR: []}
    with (root / files.ARTICLES).open("wb") as store:

        def keep(post: _Post, head: bytes, data: bytes) -> files.StoredArticle:
            offset = store.tell()
            size = store.write(head + b"\r\n" + articles.body(data, post.dotted))
            return files.StoredArticle(
                message_id=post.message_id, offset=offset, head_size=len(head), size=size
            )

        for post in posts:
            head = articles.head(post.message_id, post.subject, post.dotted, stream)
            intact = keep(post, head, post.data)
            for spool, stored in held.items():
                if spool == post.damaged_on:
                    stored.append(keep(post, head, _damage(post.data, stream)))
                elif spool != post.lacking_on:
                    stored.append(intact)
    numbered = {spool: tuple(stream.shuffled(stored)) for spool, stored in held.items()}
    write_json(root / files.SPOOLS, files.Spools(articles=numbered))
