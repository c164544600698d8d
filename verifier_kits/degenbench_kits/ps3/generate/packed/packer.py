"""The packer at work: samples, assets with their bounds, and hidden inputs."""

from collections.abc import Collection, Iterator
from itertools import count, cycle, islice

from degenbench import DegenbenchError, Sandbox
from degenbench.kit import Stream
from degenbench_hw import compile_c, load
from degenbench_kits.ps3 import shared
from degenbench_kits.ps3.generate.inputs import Drawn
from degenbench_kits.ps3.generate.packed.assets import Kind, kinds_of, mixed
from degenbench_kits.ps3.generate.packed.formats import CHUNK, MOST_BYTES, Format
from degenbench_kits.ps3.generate.packed.sources import LIBERTIES, Without, packer_source

_FILE_ROOM = 4096
_EACH_LIBERTY, _MOST_DRAWS = 2, 1000
_LONG_EVERY = 50
_UNSAMPLED = LIBERTIES | Without.HISTORY


class Packer:
    """Runs the packer of one format."""

    def __init__(self, own: Format) -> None:
        self._format, self._kinds = own, kinds_of(own)
        program = compile_c(packer_source(own), "pack", sandbox=Sandbox(level="none"))
        self._machine, self._function = load(program, room=shared.ROOM), program.function("pack")

    def pack(
        self, context: bytes, asset: bytes, without: int = 0, wild: tuple[int, ...] = (0, 0, 0)
    ) -> bytes:
        """The file. `wild` is a seed, the usual filter, and whether matches may be wrong."""
        room = bytes(_FILE_ROOM)
        outcome = self._machine.call(
            self._function, context, asset, len(asset), room, without, *wild
        )
        if outcome.stop != "returned":
            raise DegenbenchError(f"the packer fails on {asset.hex()}: {outcome.detail}")
        return outcome.buffers[2][: outcome.int32]

    def samples(self, stream: Stream, overlays: Collection[str]) -> Iterator[bytes]:
        """Files for a context of zeros, which use nothing in which the format's versions differ."""
        blank, unseen = bytes(self._format.context_bytes), int(Without.FIRST_FILTER)
        last_filter = Without.FIRST_FILTER << len(self._format.filters) - 1
        parts = {"filter": last_filter, "table": Without.RESIDUES, "dictionary": Without.NAMES}
        unseen += sum(parts[name] for name in overlays)
        kinds = stream.shuffled(kind for kind in self._kinds if not kind.needs & _UNSAMPLED)
        for kind in islice(cycle(kinds), _MOST_DRAWS):
            asset = kind.draw(stream, stream.between(*kind.sizes), b"")
            if (file := self.pack(blank, asset, LIBERTIES)) == self.pack(
                blank, asset, LIBERTIES | unseen
            ):
                yield file
        raise DegenbenchError("too few files decode alike in all versions")

    def assets(self, stream: Stream) -> Iterator[tuple[shared.Asset, bytes]]:
        """Some of each kind and those at the edges of the sizes, with their plain files."""
        for kind in self._kinds:
            for _ in range(_EACH_LIBERTY if kind.needs & LIBERTIES else 1):
                yield self._witness(stream, kind)
        for size in (1, CHUNK + 1, MOST_BYTES):
            context, history = self._context(stream)
            yield self._asset("mixed", context, mixed(self._kinds, stream, size, history))

    def inputs(self, stream: Stream) -> Iterator[Drawn]:
        """Inputs for the decoder without end: files that use the format wildly, and their ruins."""
        blank = bytes(self._format.context_bytes)
        for data in (b"", stream.bytes(40)):
            yield Drawn(shared.Call(kind="damaged", context=blank, data=data, capacity=9, fill=0))
        yield from self._odd_chunks(stream)
        for index, kind in zip(count(), cycle(self._kinds)):
            context, history = self._context(stream)
            size = stream.between(1, 80 if kind.filter else 48)
            asset = kind.draw(stream, size, history)
            if index % _LONG_EVERY == 0:
                size = stream.between(CHUNK, MOST_BYTES) if index else MOST_BYTES
                asset = mixed(self._kinds, stream, size, history)
            elif index % 7 == 0:
                asset = (asset[:5] * CHUNK)[: stream.between(18, 140)]
            slips = index % 5 == 4
            file = self.pack(context, asset, wild=(stream.between(1, 1 << 31), kind.filter, slips))
            call = shared.Call(
                kind="damaged" if slips else kind.name,
                context=context,
                data=file,
                capacity=len(asset) + stream.choice((0, 0, 1, 30)),
                fill=index,
            )
            yield Drawn(call, None if slips else asset)
            for change in stream.sample(_damage(stream, file, len(asset)), 2):
                yield Drawn(call.model_copy(update={"kind": "damaged", **change}))

    def _odd_chunks(self, stream: Stream) -> Iterator[Drawn]:
        """What damage seldom gives: each number of a filter, and one whole chunk too many."""
        own, context = self._format, self._context(stream)[0]
        chunk = self.pack(context, stream.bytes(2 * CHUNK))[len(own.magic) :][: CHUNK + 1]
        tags = (bytes([chunk[0] ^ code << own.forms["filter_at"]]) for code in range(8))
        capacity = shared.MOST_PACKED_CAPACITY
        for chunks in (*(tag + chunk[1:] for tag in tags), 5 * chunk):
            data = own.magic + chunks
            yield Drawn(
                shared.Call(kind="damaged", context=context, data=data, capacity=capacity, fill=0)
            )

    def _context(self, stream: Stream) -> tuple[bytes, bytes]:
        """A context, and the history in it."""
        own, context = self._format, stream.bytes(self._format.context_bytes)
        return context, context[own.history_at :][: own.history_bytes]

    def _asset(self, kind: str, context: bytes, data: bytes) -> tuple[shared.Asset, bytes]:
        file = self.pack(context, data)
        bound = len(file) + -(-len(data) // CHUNK)
        return shared.Asset(kind=kind, context=context, data=data, bound=bound), file

    def _witness(self, stream: Stream, kind: Kind) -> tuple[shared.Asset, bytes]:
        for _ in range(_MOST_DRAWS):
            context, history = self._context(stream)
            data = kind.draw(stream, stream.between(*kind.sizes), history)
            asset, file = self._asset(kind.name, context, data)
            if not kind.needs or len(self.pack(context, data, kind.needs)) > asset.bound:
                return asset, file
        raise DegenbenchError(f"no asset of the kind {kind.name} needs what it is made for")


def _damage(stream: Stream, file: bytes, size: int) -> list[dict[str, object]]:
    def flipped(place: int) -> bytes:
        return file[:place] + bytes([file[place] ^ 1 << stream.between(0, 7)]) + file[place + 1 :]

    place, tight = stream.between(0, len(file) - 1), stream.choice((size - 1, size // 2, 0))
    return [
        {"data": file[:place]},
        {"data": flipped(place)},
        {"data": flipped(min(place, stream.between(0, 6)))},
        {"data": stream.choice((file + b"\0", file[:-1], flipped(len(file) - 1)))},
        {"capacity": tight, "data": stream.choice((file, file[:place]))},
    ]
