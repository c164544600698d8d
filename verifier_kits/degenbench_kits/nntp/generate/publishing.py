"""The history of each volume: its editions, their uploads and notices, and the fakes among them.

One edition stands. Before it come those that it replaces, and after it those that are forged or
withdrawn. Each is a whole, self-consistent post, so that only its provenance tells them apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from email.utils import formatdate
from typing import NamedTuple, TypedDict

from degenbench.kit import Stream
from degenbench_kits.nntp.generate.editions import Layout
from degenbench_kits.nntp.generate.feed import Arrival, Feed
from degenbench_kits.nntp.generate.parity import create
from degenbench_kits.nntp.generate.talk import Talk
from degenbench_kits.nntp.generate.uploads import Upload, cut
from degenbench_kits.nntp.shared.files import ARCHIVE, PRIMARY
from degenbench_kits.nntp.shared.netnews import made_up_poster
from degenbench_kits.nntp.shared.search import Forgery, Notice
from degenbench_kits.nntp.variant import NntpVariant

_SLICES_A_PART = 3
_SPARE_BLOCKS = (2, 4)
_MORE_LOST_BESIDE_A_TWIN = 2
_TWISTS_OF_A_NOTICE = ("strayed", "unpropagated", "misdated", "forged_cancels")
# Minutes before the notice. An upload takes up to 20, so that both lie within the hour.
_UPLOAD_BEGINS, _TWIN_BEGINS = (42, 55), (21, 40)


class Plot(NamedTuple):
    """What befalls a volume: the names of parameters, and when each of its notices arrives."""

    twists: frozenset[str]
    replaced: list[int]
    standing: int
    later: dict[str, int]
    """For `forged` and `withdrawn`."""


class Facts(TypedDict):
    """What befell the upload of a standing edition's data, as a `Notice` has it."""

    twin: int | None
    holes: tuple[tuple[int, int], ...]


@dataclass
class Record:
    """What was published, and what a solver cannot do without."""

    editions: bytearray = field(default_factory=bytearray)
    notices: list[Notice] = field(default_factory=list)
    needed: list[Arrival] = field(default_factory=list)
    searches: list[Upload] = field(default_factory=list)

    def keep(self, data: bytes) -> int:
        """Store an edition, and return its offset."""
        self.editions += data
        return len(self.editions) - len(data)


@dataclass
class Publisher:
    """Posts the history of one volume."""

    number: int
    layout: Layout
    plot: Plot
    variant: NntpVariant
    spools: Sequence[str]
    feed: Feed
    talk: Talk
    record: Record
    stream: Stream

    def __post_init__(self) -> None:
        self._size = len(self.layout.first)
        self._step = -(-self._size // self.stream.between(*self.variant.parts))
        self._slice = self._step // _SLICES_A_PART // 4 * 4 + 4
        self._thread: list[str] = []
        self._earlier: list[Notice] = []
        self._shown_key: dict[str, str] = {}

    def publish(self) -> tuple[Notice, bytes]:
        """Returns the standing notice and its edition."""
        plot, stream, data = self.plot, self.stream, self.layout.first
        *early, last = plot.replaced
        for time in early:
            self._ordinary(time, data)
            data = self.layout.revised(data, stream)
        standing = self.layout.revised(data, stream)
        if "patched" in plot.twists:
            upload, facts, blocks = self._upload_needed(last, data, standing)
            base = self._announce(last, upload, data)
            upload = self._draw_upload(plot.standing)
            posted = upload.post(self.feed, self._par2(standing, blocks), {}, stream)
            self.record.needed += [article for file in posted for article in file]
            self.record.searches.append(upload)
            notice = self._announce(plot.standing, upload, standing, base=base, **facts)
        else:
            self._ordinary(last, data)
            upload, facts, _ = self._upload_needed(plot.standing, standing, standing)
            base = notice = self._announce(plot.standing, upload, standing, **facts)
            data = standing
        for twist, time in plot.later.items():
            forgery = self.talk.next_forgery("notice", time) if twist == "forged" else None
            edition = self.layout.revised(standing, stream)
            if self._mimics("patched"):
                upload = self._draw_upload(time, forgery)
                holes = [range(*hole) for hole in facts["holes"]]
                blocks = len(self._differing(data, edition) | self._slices(holes)) + 1
                upload.post(self.feed, self._par2(edition, blocks), {}, stream)
                self._announce(time, upload, edition, forgery, base=base)
            else:
                self._ordinary(time, edition, forgery)
        return notice, standing

    def _mimics(self, twist: str) -> bool:
        """Other editions have each twist as often as standing ones, or it would mark those."""
        return self.stream.chance(sum(getattr(self.variant, twist)) / sum(self.variant.volumes))

    def _ordinary(self, time: int, data: bytes, forgery: Forgery | None = None) -> None:
        """An edition that does not stand. It loses parts like any other, and can be repaired."""
        upload, lacking = self._draw_upload(time, forgery), self._draw_lacking(0)
        blocks = len(self._slices(self._holes(lacking))) + self.stream.between(*_SPARE_BLOCKS)
        upload.post(self.feed, [data, *self._par2(data, blocks)], lacking, self.stream)
        if self._mimics("twins"):
            self._upload_twin(time, upload, self.layout.revised(data, self.stream), [])
        self._announce(time, upload, data, forgery)

    def _upload_needed(self, time: int, data: bytes, goal: bytes) -> tuple[Upload, Facts, int]:
        """Upload the data from which `goal` is built. Also returns the blocks that this takes."""
        has_twin, stream = "twins" in self.plot.twists, self.stream
        upload = self._draw_upload(time)
        lacking = self._draw_lacking(_MORE_LOST_BESIDE_A_TWIN * has_twin)
        holes = self._holes(lacking)
        best, twin = bytearray(data), None
        if has_twin:
            fake = self.layout.revised(data, stream, also_in=stream.choice(holes))
            twin = self.record.keep(fake)
            self.record.needed += self._upload_twin(time, upload, fake, holes)
            for hole in holes:
                best[hole.start : hole.stop] = fake[hole.start : hole.stop]

        def blocks_for(wanted: bytes) -> int:
            """Beside a twin they suffice only once it has filled the holes."""
            bad = self._differing(bytes(best), wanted)
            if has_twin:
                return len(bad) + 1
            return len(bad | self._slices(holes)) + stream.between(*_SPARE_BLOCKS)

        parts, *par2 = upload.post(
            self.feed, [data, *self._par2(data, blocks_for(data))], lacking, stream
        )
        self.record.needed += [p for p in parts if len(p.lacking_on) < len(self.spools)]
        if data is goal:
            self.record.needed += [article for file in par2 for article in file]
        self.record.searches.append(upload)
        facts = Facts(twin=twin, holes=tuple((hole.start, hole.stop) for hole in holes))
        return upload, facts, blocks_for(goal)

    def _upload_twin(
        self, time: int, real: Upload, fake: bytes, holes: list[range]
    ) -> list[Arrival]:
        """Complete, with its own PAR2 set, and cut at other places. Returns what fills `holes`."""
        stream = self.stream
        twin = replace(
            real,
            sender=self.talk.sender(time, self.talk.next_forgery("twin", time)),
            start=time - 60 * stream.between(*stream.choice([_UPLOAD_BEGINS, _TWIN_BEGINS])),
            step=self._step * stream.choice([70, 80, 85, 115]) // 100,
        )
        contents = [fake, *self._par2(fake, stream.between(*_SPARE_BLOCKS))]
        parts = twin.post(self.feed, contents, {}, stream)[0]
        # One part more, from which to learn where the others lie.
        return parts[:1] + [
            article
            for article, part in zip(parts, cut(self._size, twin.step), strict=True)
            if any(part.start < hole.stop and hole.start < part.stop for hole in holes)
        ]

    def _announce(
        self,
        time: int,
        upload: Upload,
        data: bytes,
        forgery: Forgery | None = None,
        *,
        base: Notice | None = None,
        twin: int | None = None,
        holes: tuple[tuple[int, int], ...] = (),
    ) -> Notice:
        talk, stream, stands = self.talk, self.stream, time == self.plot.standing
        twists = self.plot.twists
        if not stands:
            # A second false date could put a misdated standing notice in its right place again.
            taken = twists & {"misdated"}
            twists = frozenset(filter(self._mimics, _TWISTS_OF_A_NOTICE)) - taken
        text = talk.words(
            "patch" if base else "notice",
            volume=self.number,
            group=upload.group,
            poster=upload.poster,
            size=self._size,
            base=base and base.message_id,
        )
        dated = time
        if "misdated" in twists:
            dated = (self._earlier[-1].arrived if self._earlier else time) - stream.between(
                3600, 86_400
            )
        subject = f"Station archive, volume {self.number}"
        fields = {"Subject": subject, "Date": formatdate(dated, usegmt=True)}
        if self._thread:
            fields |= {"Subject": f"Re: {subject}", "References": self._thread[0]}
            text += "\n" + talk.words("reason")
        is_borrowed = "borrowed" in twists
        replays_key = bool(forgery and self._shown_key)
        if replays_key:
            fields |= self._shown_key
        elif forgery and stream.chance(0.4):
            target = stream.choice(self._earlier).message_id
            fields |= {"Supersedes": target, **talk.key(target, is_forged=True)}
        elif is_borrowed or (self._earlier and time <= self.plot.standing and stream.chance(0.3)):
            previous = self._earlier[-1].message_id
            key = {"Supersedes": previous, **talk.key(previous)}
            fields |= key
            self._shown_key = key if stands else {}
        strays, is_held_up = "strayed" in twists, "unpropagated" in twists
        article = talk.as_keeper(
            time,
            fields,
            text,
            sender=upload.sender,
            group=upload.group if strays else None,
            lacking_on=[PRIMARY] * is_held_up,
        )
        # Nobody could find a strayed notice that nothing names, so a reply or a cancel does.
        is_unanswered = strays and stands and not next(talk.stray_is_answered)
        if not is_unanswered and (strays or (stream.chance(0.5) and not is_held_up)):
            talk.reply(article, subject, self._thread)
        self._thread = self._thread or [article.message_id]
        is_withdrawn = time == self.plot.later.get("withdrawn")
        withdrawal = talk.withdraw(article, subject) if is_withdrawn else None
        if is_attacked := is_unanswered or "forged_cancels" in twists:
            talk.forge_cancel(article)
        notice = Notice(
            volume=self.number,
            message_id=article.message_id,
            arrived=time,
            dated=dated,
            forgery=forgery,
            hidden=(
                ("named_by_cancel" if is_unanswered else "strayed")
                if strays
                else ("unpropagated" if is_held_up else None)
            ),
            cancelled_by="keeper" if is_withdrawn else "forger" if is_attacked else None,
            withdrawal=withdrawal,
            is_from_borrowed_account=is_borrowed,
            replays_key=replays_key,
            is_from_new_account=talk.has_moved(time),
            edition=self.record.keep(data),
            base=base.edition if base else None,
            twin=twin,
            holes=holes,
        )
        self.record.notices.append(notice)
        self._earlier.append(notice)
        return notice

    def _draw_upload(self, time: int, forgery: Forgery | None = None) -> Upload:
        is_borrowed = time == self.plot.standing and "borrowed" in self.plot.twists
        return Upload(
            self.talk.stranger() if is_borrowed else self.talk.sender(time, forgery),
            made_up_poster(self.stream),
            self.stream.choice(self.feed.binaries),
            time - 60 * self.stream.between(*_UPLOAD_BEGINS),
            self._step,
        )

    def _draw_lacking(self, more_lost: int) -> dict[int, Sequence[str]]:
        order = self.stream.shuffled(range(len(cut(self._size, self._step))))
        lost = self.stream.between(*self.variant.lost) + more_lost
        elsewhere = order[lost:][: self.stream.between(*self.variant.primary_lacks)]
        return {**dict.fromkeys(order[:lost], self.spools), **dict.fromkeys(elsewhere, (PRIMARY,))}

    def _holes(self, lacking: dict[int, Sequence[str]]) -> list[range]:
        parts = cut(self._size, self._step)
        return [parts[n] for n in sorted(lacking) if len(lacking[n]) == len(self.spools)]

    def _differing(self, one: bytes, other: bytes) -> set[int]:
        slices = enumerate(cut(self._size, self._slice))
        return {n for n, at in slices if one[at.start : at.stop] != other[at.start : at.stop]}

    def _slices(self, holes: list[range]) -> set[int]:
        return {n for h in holes for n in range(h[0] // self._slice, h[-1] // self._slice + 1)}

    def _par2(self, data: bytes, blocks: int) -> list[bytes]:
        return list(create(f"{ARCHIVE}.{self.number:03}", data, self._slice, blocks).values())
