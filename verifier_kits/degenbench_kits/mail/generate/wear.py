"""What an old mail client does to its files: it crashes while it writes, and it compacts them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from degenbench.kit import Stream
from degenbench_kits.mail.generate import compose
from degenbench_kits.mail.generate.compose import Composed
from degenbench_kits.mail.generate.marks import draw_marks
from degenbench_kits.mail.generate.store import Copy, Store

_IN_DATA = rb"filename=scan-\S+\s+.{14}"
# Each matches up to the cut. After an empty line, only the open multipart shows it.
_TEARS = {
    "data": _IN_DATA,
    "header": rb"\nSubject:.{5}",
    "separator": rb"From \S+ \w{3} \w\w",
    "line_end": rb"filename=scan-\S+\s+.*\n",
    "empty_line": rb"filename=scan-\S+(\r?\n){2}",
}


def draw_tears(count: int, stream: Stream) -> list[str]:
    """The places at which messages are cut off. Both collections have each of them."""
    return stream.sample(_TEARS, count)


def tear(stores: Sequence[Store], places: Sequence[str], stream: Stream) -> Copy | None:
    """Cut off two messages at each place, and one at the end of a file, which is returned."""
    if not places:
        return None
    counted = [store for store in stores if store.mailbox.dialect == "mboxcl2"]
    others = [store for store in stores if store.mailbox.dialect != "mboxcl2"]
    for place in places:
        is_fetched_again = stream.shuffled((True, False))
        for kind, again in zip((counted, others), is_fetched_again, strict=True):
            store = stream.choice(kind or stores)
            torn = _torn(store, _TEARS[place], stream)
            # Between two messages of their own, which a wrong reading of the cut cannot but lose.
            before, after = (_copy(store, compose.compose(stream), stream) for _ in range(2))
            pairs = enumerate(pairwise(store.copies), start=1)
            gap = stream.choice(
                [0, *(n for n, (one, other) in pairs if not one.torn and not other.torn)]
            )
            store.copies[gap:gap] = before, torn, after
            if again:
                store.copies.append(replace(torn, arrived=torn.arrived + 900, torn=None))
    store = stream.choice(stores)
    store.copies.append(last := _torn(store, _IN_DATA, stream))
    return last


def compact(stores: Sequence[Store], count: int, stream: Stream) -> None:
    """Remove messages, so that all behind them move up."""
    for _ in range(count):
        store = stream.choice(stores)
        if len(groups := store.distinct()) > 2:
            store.remove(stream.choice(groups))


def _torn(store: Store, place: bytes, stream: Stream) -> Copy:
    message = compose.compose(stream, compose.base64_file(stream))
    return replace(_copy(store, message, stream), torn=place)


def _copy(store: Store, message: Composed, stream: Stream) -> Copy:
    return Copy(message, draw_marks(store.style, stream), message.sent + 300, 0)
