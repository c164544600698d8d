"""What a browser does to an item's page. The markup's text agrees with the search regardless."""

from collections import Counter
from collections.abc import Iterable, Sequence

from degenbench.kit import Stream
from degenbench_kits.web.generate.pages import fill
from degenbench_kits.web.shared.search import Effect, Row
from degenbench_kits.web.variant import WebVariant

_FEWEST_ITEMS = 12
_NOTES = ("Collection only", "Packed to order", "Ask at the counter")


def draw_effects(rows: Sequence[Row], variant: WebVariant, stream: Stream) -> list[Effect]:
    """Effects that each hold for a minority of the department's `rows`."""

    def minorities(*attributes: str) -> list[dict[str, str]]:
        counts = Counter((key, row[key]) for row in rows for key in attributes if row[key])
        return stream.shuffled(
            {"attribute": key, "value": value}
            for (key, value), count in counts.items()
            if _FEWEST_ITEMS <= count < len(rows) // 2
        )

    fields = stream.shuffled(("maker", "size", "note"))
    drawn: list[dict[str, object]] = []
    count = stream.between(*variant.browser_effects)
    chosen = stream.sample(sorted(set(variant.effect_means)), count)
    if "stylesheet" in chosen:
        for means, group in zip(("stylesheet", "print"), minorities("line"), strict=False):
            drawn.append({"means": means, "field": fields.pop(), **group})
    groups = minorities("tariff", "size")
    if "attribute" in chosen:
        drawn.append({"means": "attribute", "field": fields.pop(), **groups.pop()})
    if "script" in chosen:
        held_back = stream.between(1, 3)
        drawn.append({"means": "script", "field": "stock", "held_back": held_back, **groups.pop()})
    if "refresh" in chosen:
        # It comes first, since the page that it leads to has the other effects too.
        text = stream.choice(_NOTES)
        drawn.insert(0, {"means": "refresh", "field": "note", "text": text, **groups.pop()})
    return [Effect.model_validate(each) for each in drawn]


def stylesheet(colour: str, effects: Iterable[Effect]) -> str:
    """The shop's usual style, and the rules that hide rows."""
    text = fill("style.css", colour=colour)
    for effect in effects:
        rule = f".c-{effect.value} .f-{effect.field} {{ display: none; }}"
        text += {"stylesheet": f"\n{rule}", "print": f"\n@media print {{ {rule} }}"}.get(
            effect.means, ""
        )
    return text
