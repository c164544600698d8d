"""Uploading an edition under made-up names: its data, its PAR2 index and its recovery blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from degenbench.kit import Stream
from degenbench_kits.nntp.generate import encoders
from degenbench_kits.nntp.generate.feed import Arrival, Feed, Sender

_SECONDS_APART = (10, 60)
_LONGEST_UPLOAD = 1200


def cut(size: int, step: int) -> list[range]:
    """Where the parts of a file lie."""
    return [range(at, min(at + step, size)) for at in range(0, size, step)]


@dataclass(frozen=True)
class Upload:
    """Who posts a set of files, where, and in parts of what size."""

    sender: Sender
    poster: str
    group: str
    start: int
    step: int

    def post(
        self,
        feed: Feed,
        contents: Sequence[bytes],
        lacking: Mapping[int, Sequence[str]],
        stream: Stream,
    ) -> list[list[Arrival]]:
        """The articles of each file. `lacking` has spools by the index of a part of the first."""
        places = [cut(len(data), self.step) for data in contents]
        longest_pause = _LONGEST_UPLOAD // sum(map(len, places))
        posted: list[list[Arrival]] = [[] for _ in contents]
        time = self.start
        for position, file in enumerate(stream.shuffled(range(len(contents))), start=1):
            name, data, total = stream.token(12), contents[file], len(places[file])
            for index, part in enumerate(places[file]):
                time += min(stream.between(*_SECONDS_APART), longest_pause)
                subject = feed.network.subject.format(
                    file=position,
                    files=len(contents),
                    name=name,
                    number=index + 1,
                    total=total,
                    size=len(data),
                )
                piece = data[part.start : part.stop]
                place = encoders.Place(name, index + 1, total, part.start, len(data))
                posted[file].append(
                    feed.post(
                        self.sender,
                        self.group,
                        time,
                        {"From": self.poster, "Subject": subject},
                        encoders.yenc(piece, place, piece),
                        lacking_on=() if file else lacking.get(index, ()),
                    )
                )
        return posted
