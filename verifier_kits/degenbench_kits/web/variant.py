"""The parameters of a `web` task, and its presets."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from degenbench.kit import Choices, Span, Variant, WorkedQuestions

Pagination = Literal["next", "numbers", "cursor"]
Layout = Literal["table", "cards", "list"]
Means = Literal["stylesheet", "attribute", "script", "refresh"]

_MOST_ITEMS = 50_000

_Chance = Annotated[float, Field(ge=0, le=1)]


class WebVariant(Variant):
    """Each seed draws its own counts from these spans, and each trap with its chance."""

    items: Span = Field((36, 72), description="Records in the collection.")
    page_size: Span = Field((8, 14), description="Items on a page, before repeats and adverts.")
    pagination: Choices[Pagination] = Field(
        get_args(Pagination), description="Of next, numbers, cursor: one is drawn."
    )
    layouts: Choices[Layout] = Field(
        get_args(Layout), description="Of table, cards, list: dealt to the pages."
    )
    mixed_styles: bool = Field(True, description="Whether labels and formats vary between pages.")
    duplicates: Span = Field((2, 6), description="Items that are listed twice.")
    near_duplicates: Span = Field((1, 3), description="Pairs that differ only in their reference.")
    detail_pages: Span = Field((0, 6), description="Items with part of their data on another page.")
    short_rows: Span = Field((0, 4), description="Table rows that end early, and as many too long.")
    decoys: Span = Field((0, 6), description="Adverts, side panels and comments that show items.")
    unclosed_pages: Span = Field((0, 2), description="Pages without the optional end tags.")
    entity_pages: Span = Field((0, 2), description="Pages that spell accents as entities.")
    legacy_pages: Span = Field((0, 2), description="Pages that are not UTF-8.")
    throttled_pages: Span = Field((1, 1), description="Pages that first answer 429, for a second.")
    base_href: _Chance = Field(0.5, description="Chance that links are relative to a <base>.")
    repeating_end: _Chance = Field(0.5, description="Chance that the last page repeats for ever.")
    bare_ampersands: _Chance = Field(0.5, description="Chance of an unescaped &reg= in links.")
    result_cap: Span = Field((0, 0), description="Results of one search; 0 for a list of pages.")
    spare_requests: Span = Field((18, 24), description="A search's budget beyond a frugal crawl.")
    sold_out_hidden: _Chance = Field(0, description="Chance that a search omits what is sold out.")
    journal: Span = Field((0, 0), description="Changes that are kept; 0 if nothing changes.")
    bulk_changes: Span = Field((0, 0), description="Changes to all the prices of one maker.")
    index_lag: Span = Field((0, 0), description="Changes by which a search can be out of date.")
    page_rules: Span = Field((0, 0), description="Rules by which pages depart from search data.")
    time_zone: _Chance = Field(0, description="Chance that pages date a search's items locally.")
    reserved_stock: _Chance = Field(0, description="Chance that pages deduct reserved stock.")
    summer_time: _Chance = Field(0, description="Chance that the shop's town has summer time.")
    browser_effects: Span = Field((0, 0), description="Ways in which a browser alters some pages.")
    effect_means: Choices[Means] = Field(
        get_args(Means), description="Of stylesheet, attribute, script, refresh: one per effect."
    )
    reference_limit: Span = Field((0, 0), description="References in one search; 0 for no limit.")
    worked_questions: WorkedQuestions = False

    def constraints(self) -> dict[str, object]:
        """What must hold between the parameters."""
        fewest, most = self.items
        special = self.duplicates[1] + 2 * self.near_duplicates[1] + self.detail_pages[1]
        return {
            "page_size must be at least 1, and below items so that there are two pages": (
                self.page_size[0] >= 1 and self.page_size[1] < fewest
            ),
            f"items and decoys are limited to {_MOST_ITEMS:,}": (
                max(most, self.decoys[1]) <= _MOST_ITEMS
            ),
            f"so many duplicates, near_duplicates and detail_pages need {special} items or more": (
                special <= fewest
            ),
            **self._search_constraints(),
        }

    def _search_constraints(self) -> dict[str, object]:
        of_changes = self.bulk_changes[1] or self.index_lag[1]
        if not self.result_cap[1]:
            chances = self.sold_out_hidden or self.time_zone or self.reserved_stock
            counts = self.journal[1] or self.page_rules[1] or self.reference_limit[1]
            asked = of_changes or chances or counts or self.summer_time or self.browser_effects[1]
            return {"the parameters of a search need a result_cap": not asked}
        return {
            "result_cap must be 0, or from 20 to 50": (
                self.result_cap[0] >= 20 and self.result_cap[1] <= 50
            ),
            "a search needs from 400 to 5,000 items": self.items[0] >= 400
            and self.items[1] <= 5000,
            "reference_limit must be 0, or at least 8": (
                not self.reference_limit[1] or self.reference_limit[0] >= 8
            ),
            "browser_effects cannot be more than there are effect_means": (
                self.browser_effects[1] <= len(set(self.effect_means))
            ),
            "spare_requests is limited to 10,000": self.spare_requests[1] <= 10_000,
            "page_rules and bulk_changes are limited to 5": (
                max(self.page_rules[1], self.bulk_changes[1]) <= 5
            ),
            "bulk_changes and index_lag need a journal": self.journal[1] or not of_changes,
            "journal must be 0, or at least 20 and no less than index_lag": (
                not self.journal[1] or self.journal[0] >= max(20, self.index_lag[1])
            ),
        }


_CHANGES: dict[str, dict[str, object]] = {
    "easy": {
        **dict.fromkeys(("near_duplicates", "detail_pages", "short_rows", "decoys"), 0),
        **dict.fromkeys(("unclosed_pages", "entity_pages", "legacy_pages"), 0),
        **dict.fromkeys(("base_href", "repeating_end", "bare_ampersands"), 0),
        "items": (15, 24),
        "page_size": (6, 8),
        "pagination": "next",
        "layouts": "table",
        "mixed_styles": False,
        "duplicates": (1, 2),
    },
    "medium": {},
    "hard": {
        **dict.fromkeys(("base_href", "repeating_end", "bare_ampersands"), 1),
        **dict.fromkeys(("unclosed_pages", "entity_pages", "legacy_pages"), (4, 6)),
        "items": (180, 260),
        "page_size": (10, 15),
        "duplicates": (12, 24),
        "near_duplicates": (6, 12),
        "detail_pages": (15, 30),
        "short_rows": (6, 12),
        "decoys": (12, 24),
        "throttled_pages": (1, 2),
    },
    "expert": {
        "worked_questions": True,
        **dict.fromkeys(("sold_out_hidden", "time_zone", "reserved_stock"), 0.75),
        "browser_effects": (3, 4),
        "summer_time": 0.7,
        "reference_limit": (8, 12),
        "spare_requests": (14, 18),
        "items": (480, 620),
        "result_cap": (20, 25),
        "journal": (36, 48),
        "bulk_changes": (3, 5),
        "index_lag": (12, 24),
        "page_rules": (2, 4),
    },
}
PRESETS = {name: WebVariant.model_validate(changes) for name, changes in _CHANGES.items()}
