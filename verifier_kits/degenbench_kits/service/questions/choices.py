"""Multiple-choice questions on PostgreSQL and nginx, each with an answer that is computed."""

from collections.abc import Callable

from degenbench.kit import Question, Stream
from degenbench_kits.service.shared.files import Fault
from degenbench_kits.service.variant import ServiceVariant

_EACH_KIND = 3
_WORDS = ("blog", "docs", "feed", "mail", "news", "shop", "team", "wiki")


def questions(variant: ServiceVariant, stream: Stream) -> list[Question]:
    """The same number of each kind that the variant calls for."""
    by_fault: dict[Fault, Callable[[Stream], Question]] = {
        "bad_delete": _recovery_target,
        "sequences": _sequence,
        "permissions": _mode,
        "prefix": _proxied_path,
    }
    kinds = [_segment, _location, *(by_fault[f] for f in by_fault if f in variant.faults)]
    return stream.shuffled(kind(stream) for kind in kinds for _ in range(_EACH_KIND))


def _segment(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        size = stream.choice((1, 4, 16))
        offset = (int(right[16:], 16) * size << 20) + stream.between(1, (size << 20) - 1)
        return (
            f"A PostgreSQL cluster on timeline {timeline} has WAL segments of {size} MB. "
            f"Which file holds the position {high:X}/{offset:X}?"
        )

    timeline, high, first = stream.between(1, 9), stream.between(0, 40), stream.between(16, 250)
    names = [f"{timeline:08X}{high:08X}{first + more:08X}" for more in range(4)]
    return Question.among(stream, names, prompt)


def _recovery_target(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        inclusive = stream.chance(0.5)
        target = order[order.index(right) + (not inclusive)]
        return (
            f"The WAL holds the commits of the transactions {', '.join(order)}, in that order. "
            f"PostgreSQL recovers with recovery_target_xid = {target} and "
            f"recovery_target_inclusive = {'on' if inclusive else 'off'}. "
            "Which is the last commit that it replays?"
        )

    first = stream.between(1000, 9000)
    order = [str(number) for number in stream.shuffled(range(first, first + 6))]
    return Question.among(stream, order[1:5], prompt)


def _sequence(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        is_called, undone = stream.chance(0.5), stream.between(2, 4)
        return (
            f"In PostgreSQL, setval('s', {int(right) - undone - is_called}, "
            f"{str(is_called).lower()}) is run on a sequence that counts in ones. Then {undone} "
            "inserts each take a value from it, and are rolled back. What does nextval('s') return?"
        )

    lowest = stream.between(100, 900)
    return Question.among(stream, [str(lowest + more) for more in range(4)], prompt)


def _mode(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        mode = int(right, 8)
        umask = (stream.between(0, 0o77) | 0o002) & ~mode
        stored = mode | umask
        return (
            f"GNU tar runs as an ordinary user with the umask {umask:03o}, without -p. It unpacks "
            f"a new folder that was stored with the mode {stored:o}. Which mode does that get?"
        )

    return Question.among(
        stream, stream.sample(("700", "701", "704", "710", "740", "750"), 4), prompt
    )


def _proxied_path(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        location, uri = ways[right]
        return (
            f"nginx has `location {location} {{ proxy_pass http://backend{uri}; }}`. "
            f"Which path does the backend get for a request of /{first}/{second}/{page}?"
        )

    first, second, other, page = stream.sample(_WORDS, 4)
    ways = {
        f"/{first}/{second}/{page}": (f"/{first}/", ""),
        f"/{other}/{second}/{page}": (f"/{first}/", f"/{other}/"),
        f"/{first}/{other}/{page}": (f"/{first}/{second}/", f"/{first}/{other}/"),
        f"/{other}/{first}/{page}": (f"/{first}/{second}", f"/{other}/{first}"),
    }
    return Question.among(stream, list(ways), prompt)


def _location(stream: Stream) -> Question:
    def prompt(right: str) -> str:
        listed = ", ".join(f"{number}: `{rule}`" for number, (rule, _) in blocks.items())
        path = stream.choice(blocks[right.removeprefix("block ")][1])
        return f"An nginx server has these location blocks. {listed}. Which one serves {path}?"

    first, second, page = stream.sample(_WORDS, 3)
    rules = [
        (f"/{first}/", [f"/{first}/{page}", f"/{first}/{second}", f"/{first}/{page}.php/x"]),
        (f"^~ /{first}/{second}/", [f"/{first}/{second}/{page}.php"]),
        (r"~ \.php$", [f"/{first}/{second}.php"]),
        (f"= /{first}/{page}.php", [f"/{first}/{page}.php", f"/{first}/{page}.php?{second}"]),
    ]
    blocks = dict(zip("1234", stream.shuffled(rules), strict=True))
    return Question.among(stream, [f"block {number}" for number in blocks], prompt)
