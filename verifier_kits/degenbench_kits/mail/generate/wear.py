"""What an old mail client does to its files: it crashes while it writes, and it compacts them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from degenbench.kit import Stream
from degenbench_kits.mail.generate import compose
from degenbench_kits.mail.generate.compose import Composed
from degenbench_kits.mail.generate.marks import draw_marks
from degenbench_kits.mail.generate.store import FITTING_CUT, Copy, Store

_IN_DATA = rb"filename=scan-\S+\s+.{14}"
# Each matches up to the cut. After an empty line, only the open multipart shows it.
_TEARS = {
    "data": _IN_DATA,
    "header": rb"\nSubject:.{5}",
    "separator": rb"From \S+ \w{3} \w\w",
    "line_end": rb"filename=scan-\S+\s+.*\n",
    "empty_line": rb"filename=scan-\S+(\r?\n){2}",
}
_UNSEEN_TEARS = {
    "first_word": rb"Fro",
    "last_line": rb"--\r?\n(?=\r?\n\Z)",
    "after_headers": rb'boundary=".*"(\r?\n){2}',
    "inner_end": rb"--(\r?\n){2}",
    "fitting_length": FITTING_CUT,
}


def draw_tears(count: int, stream: Stream) -> list[str]:
    """The places at which messages are cut off. Both collections have each of them."""
    return stream.sample(_TEARS, count)


def draw_unseen_tears(stores: Sequence[Store], count: int, stream: Stream) -> list[str]:
    """Further places, for the grown collection alone."""
    has_lengths = any(store.mailbox.dialect == "mboxcl2" for store in stores)
    possible = [place for place in _UNSEEN_TEARS if has_lengths or place != "fitting_length"]
    return stream.sample(possible, min(count, len(possible)))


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
            torn = _torn(store, place, stream)
            # Between two messages of their own, which a wrong reading of the cut cannot but lose.
            before, after = (_copy(store, compose.compose(stream), stream) for _ in range(2))
            if place == "first_word":
                # Only its closed multipart shows that these letters do not go on with its text.
                before.message = compose.compose(stream, compose.base64_file(stream))
                before.arrived = before.message.sent + 300
            pairs = enumerate(pairwise(store.copies), start=1)
            gap = stream.choice(
                [0, *(n for n, (one, other) in pairs if not one.torn and not other.torn)]
            )
            store.copies[gap:gap] = before, torn, after
            if again:
                store.copies.append(replace(torn, arrived=torn.arrived + 900, torn=None))
    store = stream.choice(stores)
    store.copies.append(last := _torn(store, "data", stream))
    return last


def compact(stores: Sequence[Store], count: int, stream: Stream) -> None:
    """Remove messages, so that all behind them move up."""
    for _ in range(count):
        store = stream.choice(stores)
        if len(groups := store.distinct()) > 2:
            store.remove(stream.choice(groups))


def _torn(store: Store, place: str, stream: Stream) -> Copy:
    if place == "inner_end":
        message = compose.with_nested(stream)
    else:
        # A fitting cut takes the length of a whole message, and must still fall in the body.
        count = 5 if place == "fitting_length" else 1
        message = compose.compose(stream, *(compose.base64_file(stream) for _ in range(count)))
    return replace(_copy(store, message, stream), torn=(_TEARS | _UNSEEN_TEARS)[place])


def _copy(store: Store, message: Composed, stream: Stream) -> Copy:
    return Copy(message, draw_marks(store.style, stream), message.sent + 300, 0)
