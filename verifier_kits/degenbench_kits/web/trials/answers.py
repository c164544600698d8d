"""Wrong answers, each with the check that must catch it, and right ones by other routes."""

import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from degenbench import Task
from degenbench.kit import Job, Trial, edit_json
from degenbench_kits.web.shared.files import DATASET, FIELDS, TRUTH, Truth
from degenbench_kits.web.shared.search import SEARCH, SearchSite
from degenbench_kits.web.trials.reader import Reader
from degenbench_kits.web.trials.search import search_trials
from degenbench_kits.web.trials.solver import Solver
from degenbench_kits.web.world.server import Website

Json = Any

# Each trial with the trap that it falls into, and the check that must catch it.
_NAIVE_CRAWLERS = {
    "base_ignored": ("base_href", "coverage", Solver(uses_base=False)),
    "link_unescaped": ("bare_ampersands", "coverage", Solver(unescapes_links_as_text=True)),
    "429_skipped": ("throttling", "coverage", Solver(retries=False)),
}
_NAIVE_MERGERS = {
    "details_skipped": ("detail_pages", "fields", Solver(follows_details=False)),
    "duplicates_kept": ("duplicates", "records", Solver(merging="none")),
    "first_copy_only": ("partial_duplicates", "missing", Solver(merging="first_copy")),
    "last_copy_only": ("partial_last_copies", "missing", Solver(merging="last_copy")),
    "near_duplicates_merged": ("near_duplicates", "records", Solver(merging="name")),
}
_NAIVE_READERS = {
    "adverts_kept": ("adverts", "records", Reader(keeps_adverts=True)),
    "side_panel_kept": ("asides", "records", Reader(keeps_asides=True)),
    "comments_kept": ("comments", "records", Reader(keeps_comments=True)),
    "uneven_rows_dropped": ("uneven_rows", "records", Reader(drops_uneven_rows=True)),
    "end_tags_assumed": ("unclosed_tags", "records", Reader(needs_end_tags=True)),
    "one_layout_assumed": ("layouts", "records", Reader(knows_one_layout=True)),
    "one_header_assumed": ("column_order", "fields", Reader(knows_one_header=True)),
    "entities_kept": ("entities", "fields", Reader(keeps_entities=True)),
    "utf8_assumed": ("legacy_charset", "fields", Reader(charset="utf-8")),
    "charset_header_ignored": ("charset_in_header", "fields", Reader(charset="meta_only")),
    "latin1_taken_literally": ("latin1_label", "fields", Reader(charset="literal")),
    "words_joined_at_br": ("line_breaks", "fields", Reader(joins_across_breaks=True)),
    "white_space_kept": ("white_space", "fields", Reader(keeps_white_space=True)),
    "decimal_comma_misread": ("decimal_commas", "fields", Reader(takes_commas_for_thousands=True)),
}


def trials(task: Task) -> Iterator[Trial]:
    """The trial answers that apply to this task's traps."""
    truth = task.read_model(TRUTH, Truth)
    yield Trial("records_reversed", change=_edit(list.reverse))
    yield Trial("whole_floats", change=_each("stock", lambda stock: stock and float(stock)))
    yield Trial("further_key", change=_edit(lambda records: records[0].update(seen="today")))
    if SEARCH in task.files:
        yield from search_trials(task.read_model(SEARCH, SearchSite))
    else:
        yield from _equivalents(truth)
        yield from _naive_solvers(task, truth)
        yield from _wrong_sources(truth)
    yield from _wrong_values(truth)
    yield from _wrong_records(truth)


def _equivalents(truth: Truth) -> Iterator[Trial]:
    def with_host(sources: list[str]) -> list[str]:
        return [f"http://localhost:8000{source}#results" for source in sources]

    def without_slash(sources: list[str]) -> list[str]:
        return [source.partition("&")[0].removesuffix("/") for source in reversed(sources)]

    yield Trial("second_solver", solve=Solver(early_requests=truth.most_early_requests or 0))
    if "numbers" in truth.traps:
        yield Trial("pages_counted_up", solve=Solver(paging="counting"))
    yield Trial("whole_urls", change=_each("sources", with_host))
    yield Trial("other_addresses", change=_each("sources", without_slash))


def _naive_solvers(task: Task, truth: Truth) -> Iterator[Trial]:
    """Those that crawl rightly read the stored pages, which spares each the wait after a 429."""
    yield Trial("first_page_only", caught_by="records", solve=Solver(paging="none"))
    for name, (trap, check, solver) in _NAIVE_CRAWLERS.items():
        if trap in truth.traps:
            yield Trial(name, caught_by=check, solve=solver)
    if truth.most_early_requests is not None:
        hasty = Solver(early_requests=truth.most_early_requests + 1)
        yield Trial("429_not_waited_out", caught_by="waiting", solve=hasty)
    unwary = Solver(spots_repeat=False, paging="counting" if "numbers" in truth.traps else "links")
    solvers = {
        "repeated_page_kept": ("repeating_end", "records", unwary),
        **_NAIVE_MERGERS,
        **{n: (trap, check, Solver(reader=r)) for n, (trap, check, r) in _NAIVE_READERS.items()},
    }
    fetch = Website(task, clock=None).respond
    for name, (trap, check, solver) in solvers.items():
        if trap in truth.traps:
            yield Trial(name, caught_by=check, change=partial(solver.deliver, fetch, task.public))

    def without_asking(job: Job) -> None:
        Solver().deliver(fetch, job.input, job.output)

    def with_another_department(output: Path) -> None:
        own = {page for pages in truth.sources.values() for page in pages}
        other = max(set(truth.routes.pages.values()) - own - {"/", "/style.css"})
        Solver(further_lists=(other,)).deliver(fetch, task.public, output)

    yield Trial("other_department_kept", caught_by="records", change=with_another_department)
    yield Trial("right_but_never_fetched", caught_by="coverage", solve=without_asking)


def _wrong_values(truth: Truth) -> Iterator[Trial]:
    def ascii_only(text: str) -> str:
        return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()

    def swap(old: object, new: object) -> Callable[[Json], object]:
        return lambda value: new if value == old else value

    changes: dict[str, tuple[str, str, Callable[[Json], object]]] = {
        "name_title_cased": ("fields", "name", str.title),
        "accents_stripped": ("fields", "maker", lambda text: text and ascii_only(text)),
        "size_made_a_number": ("fields", "size", swap("1.50", 1.5)),
        "price_in_euros": ("fields", "price_cents", lambda cents: cents and cents / 100),
        "stock_as_text": ("fields", "stock", lambda stock: stock and str(stock)),
        "zero_as_false": ("fields", "stock", swap(0, False)),
        "day_and_month_swapped": ("fields", "listed", lambda d: d and d[:4] + d[7:] + d[4:7]),
        "missing_as_zero": ("missing", "price_cents", swap(None, 0)),
        "missing_as_empty": ("missing", "note", swap(None, "")),
        "missing_invented": ("missing", "maker", swap(None, "Unknown")),
        "empty_as_missing": ("missing", "note", swap("", None)),
        "zero_as_missing": ("missing", "stock", swap(0, None)),
        "the_word_none_as_missing": ("missing", "note", swap("None", None)),
    }
    for name, (check, field, change) in changes.items():
        if any(repr(change(item[field])) != repr(item[field]) for item in truth.items):
            yield Trial(name, caught_by=check, change=_each(field, change))


def _wrong_records(truth: Truth) -> Iterator[Trial]:
    def drop_nulls(records: list[Json]) -> None:
        records[:] = [{k: v for k, v in each.items() if v is not None} for each in records]

    def all_null(records: list[Json]) -> None:
        for record in records:
            record.update(dict.fromkeys(FIELDS[1:]))

    yield Trial("no_records", caught_by="records", change=_edit(list.clear))
    yield Trial("one_record_lost", caught_by="records", change=_edit(list.pop))
    yield Trial("zeros_stripped", caught_by="records", change=_each("id", lambda i: i.lstrip("0")))
    yield Trial("ids_as_numbers", caught_by="dataset", change=_each("id", lambda i: int(i[:3])))
    yield Trial("all_null_records", caught_by="missing", change=_edit(all_null))
    if any(None in item.values() for item in truth.items):
        yield Trial("nulls_left_out", caught_by="missing", change=_edit(drop_nulls))


def _wrong_sources(truth: Truth) -> Iterator[Trial]:
    pages = list(dict.fromkeys(page for sources in truth.sources.values() for page in sources))
    changes: dict[str, Callable[[list[str]], object]] = {
        "sources_emptied": lambda sources: [],
        "first_page_cited": lambda sources: pages[:1],
        "every_page_cited": lambda sources: pages,
        "source_invented": lambda sources: [*sources, "/sitemap.xml"],
    }
    if any(len(sources) > 1 for sources in truth.sources.values()):
        changes["one_source_each"] = lambda sources: sources[:1]
    for name, change in changes.items():
        yield Trial(name, caught_by="sources", change=_each("sources", change))


def _edit(change: Callable[[list[Json]], object]) -> Callable[[Path], None]:
    return edit_json(DATASET, lambda document: change(document["records"]))


def _each(field: str, change: Callable[[Json], object]) -> Callable[[Path], None]:
    return _edit(lambda records: [each.update({field: change(each[field])}) for each in records])
