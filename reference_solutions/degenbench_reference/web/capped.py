"""Reading all results of a search that shows only its first few."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from degenbench_reference.web.client import ScrapeError

Hit = TypeVar("Hit", bound=Mapping[str, Any])


def sweep(
    search: Callable[[Any], tuple[Sequence[Hit], bool]], *, order: str, key: str
) -> Iterator[Hit]:
    """Each result once, by keyset pagination: every search starts where the last one ended.

    `search(bound)` returns the results sorted by the field `order`, from `bound` on and including
    it, and whether there are more. The first bound is None, for no filter. Raises `ScrapeError`
    if the cap cuts off results that share one value; sweep each value of another filter then.
    """
    seen: set[Hashable] = set()
    bounds: list[Any] = [None]
    while True:
        hits, more = search(bounds[-1])
        for hit in hits:
            if absent := [field for field in (key, order) if field not in hit]:
                raise ScrapeError(f"a result has no {absent[0]!r}: {hit}")
            if hit[key] not in seen:
                seen.add(hit[key])
                yield hit
        if not more:
            return
        bound = hits[-1][order] if hits else None
        if bound in bounds:
            raise ScrapeError(f"the search cannot get past {order} = {bound!r}; add another filter")
        bounds.append(bound)
