"""The public listing of the posting, as JSON or as an NZB."""

from dataclasses import replace
from html import escape
from itertools import islice
from pathlib import Path

from degenbench.kit import Stream, write_json
from degenbench_kits.nntp.generate.articles import Post
from degenbench_kits.nntp.generate.posting import draw_parts
from degenbench_kits.nntp.shared import files
from degenbench_kits.nntp.variant import NntpVariant

_NZB_OPENING = (
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<!DOCTYPE nzb PUBLIC "-//newzBin//DTD NZB 1.1//EN" '
    '"http://www.newzbin.com/DTD/nzb/nzb-1.1.dtd">',
    '<nzb xmlns="http://www.newzbin.com/DTD/2003/nzb">',
)


def draw_entries(
    parts: list[Post], others: list[Post], variant: NntpVariant, stream: Stream
) -> list[Post]:
    """Every post and the repeats, never in the order of the parts."""
    repeats = islice(draw_parts(stream, len(parts), variant), stream.between(*variant.repeats))
    entries = [*parts, *others]
    for index in repeats:
        # Under a Subject of its own, the repeat survives any deduplication by Subject.
        suffix = " [repost]" if variant.misleading_subjects else ""
        entries.append(replace(parts[index], subject=parts[index].subject + suffix))
    position = {part.message_id: index for index, part in enumerate(parts)}
    while True:
        entries = stream.shuffled(entries)
        listed = dict.fromkeys(entry.message_id for entry in entries)
        order = [position[name] for name in listed if name in position]
        if order != sorted(order):
            return entries


def write_as_json(root: Path, entries: list[Post]) -> None:
    """Write `catalog.json`."""
    listed = (files.CatalogEntry(message_id=e.message_id, subject=e.subject) for e in entries)
    write_json(root / files.CATALOG, files.Catalog(group=files.GROUP, entries=tuple(listed)))


def write_as_nzb(root: Path, entries: list[Post], sizes: dict[str, int]) -> None:
    """Write `catalog.nzb`, with a segment for each entry. `sizes` are those of the articles."""
    lines = list(_NZB_OPENING)
    for name, total in sorted({(entry.place.name, entry.place.total) for entry in entries}):
        subject = escape(f'"{name}" (1/{total})')
        lines += [
            f'  <file poster="{escape(files.POSTER)}" date="{files.POSTED}" subject="{subject}">',
            f"    <groups><group>{files.GROUP}</group></groups>",
            "    <segments>",
            *(
                f'      <segment bytes="{sizes[e.message_id]}" number="{e.claimed}">'
                f"{e.message_id[1:-1]}</segment>"
                for e in entries
                if e.place.name == name
            ),
            "    </segments>",
            "  </file>",
        ]
    (root / files.NZB).write_bytes("\n".join([*lines, "</nzb>\n"]).encode())
