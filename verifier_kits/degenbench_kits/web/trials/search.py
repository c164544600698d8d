"""What a solver delivers who overlooks one thing about a search, and does all else right."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from degenbench.kit import Trial, write_json
from degenbench_kits.web.shared.files import DATASET, Item
from degenbench_kits.web.shared.search import Change, Display, Row, SearchSite, apply


def search_trials(site: SearchSite) -> Iterator[Trial]:
    """A trial for each oversight that would spoil the answer on this site."""

    def records(rows: Iterable[Row], display: Display = site.display) -> list[Item]:
        return [display.shown(row) for row in rows if row["department"] == site.department]

    opening = list(site.rows_after(site.history).values())
    right = records(opening)
    answers = {
        **{name: records(rows) for name, rows in _crawls(site, opening)},
        **{name: records(rows) for name, rows in _states(site)},
        **{name: records(opening, display) for name, display in _displays(site.display)},
    }
    right_by_id = {item["id"]: item for item in right}
    for name, answer in answers.items():
        by_id = {item["id"]: item for item in answer}
        if by_id.keys() != right_by_id.keys():
            yield Trial(name, caught_by="records", change=partial(_deliver, answer))
        elif by_id != right_by_id:
            cells = ((v, by_id[item["id"]][f]) for item in right for f, v in item.items())
            wrong = next({due, found} for due, found in cells if due != found)
            check = "missing" if wrong & {None, ""} else "fields"
            yield Trial(name, caught_by=check, change=partial(_deliver, answer))


def _crawls(site: SearchSite, rows: list[Row]) -> Iterator[tuple[str, list[Row]]]:
    by_price: dict[int | None, list[Row]] = {}
    for row in rows:
        by_price.setdefault(row["amount"], []).append(row)
    yield "one_search_only", rows[: site.cap]
    yield "budget_spent_on_item_pages", rows[: site.budget]
    if repriced := {
        change.get("ref") for change in site.changes if change.get("field") == "amount"
    }:
        yield "repriced_items_not_looked_up", [row for row in rows if row["id"] not in repriced]
    yield "split_by_price_only", [row for row in rows if row["amount"] is not None]
    yield "split_by_maker_only", [row for row in rows if row["maker"] is not None]
    yield "tied_prices_cut_off", [row for tied in by_price.values() for row in tied[: site.cap]]
    if site.most_references:
        batched = sorted(rows, key=lambda row: row["id"])
        kept = [row for n, row in enumerate(batched) if n % site.cap < site.most_references]
        yield "references_beyond_the_limit_lost", kept
    if site.hides_sold_out:
        yield "sold_out_left_hidden", [row for row in rows if row["units"]]


def _states(site: SearchSite) -> Iterator[tuple[str, Iterable[Row]]]:
    def keeping(test: Callable[[Change], bool]) -> Iterable[Row]:
        rows = site.rows_after(site.history)
        for change in filter(test, site.changes[site.history :]):
            known = change["item"]["id"] if change["op"] == "remove" else change.get("ref")
            if known is None or known in rows:
                apply(change, rows)
        return rows.values()

    yield "last_state_delivered", keeping(lambda change: True)
    yield "stale_index_believed", site.rows
    yield "withdrawn_items_lost", keeping(lambda change: change["op"] == "remove")
    yield "new_items_kept", keeping(lambda change: change["op"] == "add")
    yield "bulk_changes_kept", keeping(lambda change: change["op"] == "adjust")
    yield "moves_kept", keeping(lambda change: change.get("field") == "department")
    yield "journal_read_too_late", site.rows_after(site.history + site.journal // 2).values()


def _displays(display: Display) -> Iterator[tuple[str, Display]]:
    yield "dates_in_utc", display.model_copy(update={"utc_offset": 0})
    yield "summer_time_missed", display.model_copy(update={"summer_time": False})
    for effect in display.effects:
        rest = tuple(each for each in display.effects if each != effect)
        if effect.means == "print":
            on_screen = (*rest, effect.model_copy(update={"means": "stylesheet"}))
            yield "print_style_applied", display.model_copy(update={"effects": on_screen})
        else:
            yield f"page_{effect.means}_ignored", display.model_copy(update={"effects": rest})
    misread = {"deducts_reserved": not display.deducts_reserved}
    yield "reserved_stock_misread", display.model_copy(update=misread)
    for rule in display.rules:
        others = tuple(each for each in display.rules if each != rule)
        yield f"rule_on_{rule.attribute}_missed", display.model_copy(update={"rules": others})


def _deliver(records: list[Item], output: Path) -> None:
    (output / DATASET).unlink()
    write_json(output / DATASET, {"records": records})
