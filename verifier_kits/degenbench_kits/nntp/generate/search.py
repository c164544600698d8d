"""Making a search: the plot of each volume first, then the articles, and last the quota."""

import hashlib
from collections.abc import Sequence

from degenbench import UsageError
from degenbench.kit import Draft, Stream, write_json
from degenbench_kits.nntp.generate import station
from degenbench_kits.nntp.generate.editions import lay_out
from degenbench_kits.nntp.generate.feed import Feed
from degenbench_kits.nntp.generate.publishing import Plot, Publisher, Record
from degenbench_kits.nntp.generate.talk import Talk
from degenbench_kits.nntp.shared import files, search
from degenbench_kits.nntp.shared.netnews import SECONDS
from degenbench_kits.nntp.variant import TWISTS, NntpVariant

_MOST_MATERIAL = 4 << 20
_HOUR = 3600
# Notices come at the start of a slot, and leave the first and last days to other talk.
_SLOT = 3 * _HOUR
_SLOTS = range(24, SECONDS // _SLOT - 16)
# What it costs to find one upload, beside the overview of its hour.
_OVERVIEW_LINE, _HEAD = 180, 520
_LINES_OVERSHOT, _LINES_A_PROBE, _HEADS = 24, 3, 6
_REQUESTS_BESIDE_PROBES = 24


def write_search(draft: Draft[NntpVariant], spools: Sequence[str]) -> None:
    """Write the order, the groups and the truth."""
    variant, stream = draft.variant, draft.stream.fork("search")
    if sum(len(data) + station.BLOCK for data in draft.material.values()) > _MOST_MATERIAL:
        raise UsageError("material is limited to 4 MiB in a task with volumes")
    feed = Feed(
        stream.between(*variant.groups), stream.between(*variant.flood), stream.fork("feed")
    )
    plots = _draw_plots(variant, feed.network.start, stream.fork("plots"))
    moves_at = None
    if stream.between(*variant.moved):
        moves_at = _draw_move(plots, feed.network.start, stream.fork("move"))
    talk, record = Talk(feed, variant, moves_at, stream.fork("talk")), Record()
    introduction = talk.set_the_scene(len(plots))
    archive, parts, members, samples = b"", [], [], []
    for number, plot in enumerate(plots, start=1):
        own = stream.fork(f"volume {number}")
        count, size = own.between(*variant.files), own.between(*variant.archive_bytes)
        made = station.make_files(own, count, size, dumps=False)
        material = {f"{station.OWN_FOLDER}/{name}": data for name, data in draft.material.items()}
        layout = lay_out(
            {f"volume-{number}/{path}": data for path, data in made.items()},
            material if number == 1 else {},
            is_last=number == len(plots),
        )
        publisher = Publisher(number, layout, plot, variant, spools, feed, talk, record, own)
        notice, data = publisher.publish()
        archive += data
        parts.append(
            files.Part(
                number=number, message_id=notice.message_id, size=len(data), sha256=_sha256(data)
            )
        )
        members += [
            files.File(path=path, size=len(at), sha256=_sha256(data[at.start : at.stop]))
            for path, at in layout.files.items()
        ]
        samples.append(data[: layout.tables[0].stop].splitlines()[-1].decode())
    feed.write(draft.root)
    (draft.root / search.EDITIONS).write_bytes(record.editions)
    manifest = files.Manifest(
        archive=files.Contents(size=len(archive), sha256=_sha256(archive)),
        parts=tuple(parts),
        files=tuple(members),
    )
    history = search.History(
        manifest=manifest, notices=tuple(record.notices), samples=tuple(samples)
    )
    write_json(draft.root / files.TRUTH, history)
    order = search.Order(
        group=feed.talk,
        keeper_article=introduction,
        volumes=tuple(search.Volume(number=part.number, size=part.size) for part in parts),
        quota=_quota(feed, record, variant.spare_percent, len(spools)),
    )
    write_json(draft.root / search.ORDER, order)


def _draw_plots(variant: NntpVariant, start: int, stream: Stream) -> list[Plot]:
    """Each twist falls on volumes of its own choosing, so that they meet in ever new ways."""
    volumes = range(stream.between(*variant.volumes))
    hit = {name: stream.sample(volumes, stream.between(*getattr(variant, name))) for name in TWISTS}
    slots, plots = stream.shuffled(_SLOTS), []
    for volume in volumes:
        twists = frozenset(name for name in TWISTS if volume in hit[name])
        later = stream.shuffled(sorted(twists & {"forged", "withdrawn"}))
        replaced = stream.between(1, 2)
        times = sorted(
            start + slots.pop() * _SLOT + stream.between(0, _HOUR // 4)
            for _ in range(replaced + 1 + len(later))
        )
        after = dict(zip(later, times[replaced + 1 :], strict=True))
        plots.append(Plot(twists, times[:replaced], times[replaced], after))
    return plots


def _draw_move(plots: Sequence[Plot], start: int, stream: Stream) -> int:
    """Some standing notices come from each account, and no upload straddles the move.

    Any gap between two slots will do, so that the time of the move points to no notice.
    """
    slots = [_SLOTS[0] - 1, *sorted((plot.standing - start) // _SLOT for plot in plots)]
    before, after = slots[len(plots) // 2 :][:2]
    slot = stream.between(before + 1, after)
    return start + slot * _SLOT + stream.between(0, _HOUR // 4) - _SLOT // 2


def _quota(feed: Feed, record: Record, spare_percent: int, spools: int) -> search.Quota:
    """The cost for a solver who knows nothing beforehand, and the spare share on top.

    It reads all text, bisects a group by date for each upload, and fetches what is needed once.
    Requests are twice as plentiful, since they only have to rule out asking article by article.
    """
    notices = {notice.message_id for notice in record.notices}
    text = [a for a in feed.arrivals if a.group not in feed.binaries or a.message_id in notices]
    fetched, probes = [*text, *record.needed], feed.flood.bit_length()
    size = sum(len(article.text) for article in fetched) + len(text) * _OVERVIEW_LINE * spools
    requests = len(fetched)
    for upload in record.searches:
        lines = feed.flood * _HOUR // SECONDS + sum(
            a.group == upload.group and abs(a.arrived - upload.start) < _HOUR for a in feed.arrivals
        )
        # Nobody knows beforehand at which number the hour ends.
        lines += lines // 4 + _LINES_OVERSHOT
        size += (lines + probes * _LINES_A_PROBE) * _OVERVIEW_LINE
        size += _HEADS * _HEAD
        requests += probes + _REQUESTS_BESIDE_PROBES * (spools - 1) + lines // 16
    return search.Quota(
        requests=_round_up(2 * requests * (100 + spare_percent) // 100, 50),
        bytes=_round_up(size * (100 + spare_percent) // 100, 10_000),
    )


def _round_up(value: int, unit: int) -> int:
    return value + -value % unit


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
