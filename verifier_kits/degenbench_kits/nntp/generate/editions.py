"""The volumes of a search, and the near-identical editions of each."""

from dataclasses import dataclass

from degenbench.kit import Stream
from degenbench_kits.nntp.generate import station

_READINGS_CHANGED = 3
_TRIES = 200


@dataclass(frozen=True)
class Layout:
    """A volume's first edition, and where its files lie in every edition."""

    first: bytes
    files: dict[str, range]
    tables: list[range]

    def revised(self, data: bytes, stream: Stream, also_in: range | None = None) -> bytes:
        """With a few readings changed, and one more in `also_in` if that has any."""
        changed = bytearray(data)
        places = [stream.choice(self.tables) for _ in range(_READINGS_CHANGED)]
        for place in [*places, also_in] if also_in else places:
            for at in (stream.choice(place) for _ in range(_TRIES)):
                if data[at : at + 1].isdigit() and any(at in table for table in self.tables):
                    changed[at] = ord("0") + (data[at] - ord("0") + stream.between(1, 9)) % 10
                    break
        return bytes(changed)


def lay_out(tables: dict[str, bytes], others: dict[str, bytes], is_last: bool) -> Layout:
    """Whole members, so that the volumes join to one TAR. Only `tables` are ever revised."""
    volume, places = b"", {}
    for path, data in (tables | others).items():
        volume += station.member(path, data)
        start = len(volume) - len(data) - -len(data) % station.BLOCK
        places[path] = range(start, start + len(data))
    return Layout(volume + bytes(2 * station.BLOCK * is_last), places, [places[p] for p in tables])
