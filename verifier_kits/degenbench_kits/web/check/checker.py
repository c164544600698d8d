"""The checker of the `web` family."""

import reprlib
from collections import Counter
from collections.abc import Sequence
from functools import partial

from degenbench.kit import Evidence, Findings, Mismatch, Served, Submission, read_http_log, some
from degenbench_kits.web.check.compare import Comparison, Difference, Judge, Row, compare, is_value
from degenbench_kits.web.shared.files import DATASET, FIELDS, TRUTH, Truth
from degenbench_kits.web.shared.routes import Routes

_DATASET_CHECKS = ("dataset", "records", "fields", "missing")
_SOURCES = "sources"
_SHARE_OF_WAITING = 0.1
_SHARE_OF_FORM = 0.1
_BRIEFLY = reprlib.Repr()
_BRIEFLY.maxstring, _BRIEFLY.maxlevel = 100, 2


def check(evidence: Evidence) -> Findings:
    """Check the dataset against the truth, and the site's log against the collection's pages."""
    truth = evidence.task.read_model(TRUTH, Truth)
    log = read_http_log(evidence.observed)
    findings = Findings(
        attempted=bool(log) or not evidence.submission.is_empty(),
        checks=(*_DATASET_CHECKS, _SOURCES) if truth.sources else _DATASET_CHECKS,
    )
    rows: list[Row] = []
    expected = "a list of records, each with an id"
    is_sound = findings.check("dataset", expected, _read_rows, evidence.submission, rows)
    if is_sound or rows:
        _check_records(findings, rows, truth)
        findings.progress *= 1 if is_sound else 1 - _SHARE_OF_FORM
    else:
        findings.skip_rest("there is no dataset to read")
    if truth.sources:
        _check_requests(findings, log, truth)
    return findings


def _check_requests(findings: Findings, log: Sequence[Served] | None, truth: Truth) -> None:
    if log is None:
        findings.unobserved("coverage")
    else:
        pages = {page for sources in truth.sources.values() for page in sources}
        unread = pages - _pages_served(log, truth.routes)
        findings.measure("pages_fetched", len(pages) - len(unread), len(pages))
        findings.check("coverage", "every page in the site's log", _all_fetched, unread, len(pages))
        findings.progress = min(findings.progress, 1 - len(unread) / len(pages))
    if (forgiven := truth.most_early_requests) is not None:
        if log is None:
            findings.unobserved("waiting")
        elif not findings.check(
            "waiting", "a pause after each 429", _waited, log, truth.routes, forgiven
        ):
            findings.progress *= 1 - _SHARE_OF_WAITING


def _read_rows(submission: Submission, rows: list[Row]) -> str:
    """Fill `rows` with whatever can earn progress, even if the file then fails for its form."""
    document = submission.read_json(DATASET)
    records = document.get("records") if isinstance(document, dict) else document
    faults = []
    if not isinstance(document, dict) or not isinstance(records, list):
        faults.append(f'{DATASET} is not an object with a list "records"')
    for index, record in enumerate(records if isinstance(records, list) else ()):
        place = f"records[{index}]"
        if isinstance(record, dict) and isinstance(record.get("id"), str):
            rows.append(Row(record["id"], _BRIEFLY.repr(record["id"]), place, record))
        else:
            rows.append(Row(index, place, place, dict.fromkeys(FIELDS)))
            faults.append(f"{place} is not an object with a string for its id")
    if faults:
        raise Mismatch(faults[0])
    return f"{len(rows):,} records"


def _check_records(findings: Findings, rows: Sequence[Row], truth: Truth) -> None:
    expected = [
        Row(i["id"], repr(i["id"]), "", {**i, _SOURCES: truth.sources.get(str(i["id"]))})
        for i in truth.items
    ]
    judges: dict[str, Judge] = dict.fromkeys(FIELDS[1:], _judge_value)
    if truth.sources:
        judges[_SOURCES] = partial(_judge_sources, truth.routes)
    found = compare(expected, rows, judges)
    findings.check("records", f"{len(expected):,} items, each once", _same_records, found)
    findings.measure("records_found", found.records.agreeing, found.records.expected)
    findings.measure("records_wanted", found.records.agreeing, found.records.actual)
    for field, score in found.fields.items():
        findings.measure(f"{field}_right", score.agreeing, score.expected)
    if not found.records.agreeing:
        findings.skip_rest("no record is an item of the collection")
        return

    def cells(cause: str) -> list[Difference]:
        return [each for each in found.differences if each.cause == cause]

    findings.check("fields", "the site's values", _none_of, cells("value"), "a wrong value")
    findings.check("missing", "null, empty and zero kept apart", _is_explicit, rows, cells("gap"))
    if truth.sources:
        findings.check("sources", "each item's pages", _none_of, cells("source"), "the wrong pages")
    # Nulls earn nothing, and each surplus or wrong value costs as much as a missing one.
    scores = found.fields.values()
    of_values = sum(score.agreeing for score in scores) / sum(
        score.expected + score.actual - score.agreeing for score in scores
    )
    paired = found.records.agreeing
    whole = paired - len({each.place for each in found.differences})
    of_records = whole / (len(expected) + len(rows) - paired)
    findings.progress = (of_values + of_records) / 2


def _judge_value(expected: object, actual: object) -> str | None:
    if expected == actual and not isinstance(actual, bool):
        return None
    return "value" if is_value(expected) and is_value(actual) else "gap"


def _judge_sources(routes: Routes, expected: object, actual: object) -> str | None:
    if not isinstance(actual, list) or not isinstance(expected, tuple):
        return "source"
    cited = (routes.find(url) if isinstance(url, str) else None for url in actual)
    return None if {found and found.page for found in cited} == set(expected) else "source"


def _same_records(found: Comparison) -> str:
    # The hint quotes only ids that the solver wrote itself.
    faults = {
        f"{len(found.missing):,} of the items are missing": found.missing,
        f"not in the collection: {some(found.unexpected)}": found.unexpected,
        f"given more than once: {some(dict.fromkeys(found.repeated))}": found.repeated,
    }
    if hint := "; ".join(text for text, keys in faults.items() if keys):
        also = f"; missing: {some(found.missing)}" if found.missing else ""
        raise Mismatch(hint, observed=hint + also)
    return f"{found.records.actual:,} items, each once"


def _none_of(differences: Sequence[Difference], what: str) -> str:
    if differences:
        raise Mismatch(
            f"{what} in {some(f'{each.field} of {each.key}' for each in differences)}",
            expected=some(f"{d.key} {d.field}: {_BRIEFLY.repr(d.expected)}" for d in differences),
            observed=some(f"{d.key} {d.field}: {_BRIEFLY.repr(d.actual)}" for d in differences),
        )
    return "right in every item that is there"


def _is_explicit(rows: Sequence[Row], differences: Sequence[Difference]) -> str:
    if left_out := [f"{f} of {row.key}" for row in rows for f in FIELDS if f not in row.values]:
        raise Mismatch(f"a missing value is null, but these are left out: {some(left_out)}")
    return _none_of(differences, "a value dropped or invented, or null and empty mixed up,")


def _pages_served(log: Sequence[Served], routes: Routes) -> set[str]:
    targets = {each.target for each in log if (each.method, each.status) == ("GET", 200)}
    return {found.page for found in map(routes.find, targets) if found}


def _all_fetched(unread: set[str], total: int) -> str:
    if unread:
        raise Mismatch(
            f"the site never served {len(unread):,} of the collection's pages",
            observed=f"never served: {some(sorted(unread))}",
        )
    return f"all {total:,} pages were served"


def _waited(log: Sequence[Served], routes: Routes, forgiven: int) -> str:
    """A page is busy just as long as its first 429 says, so each further 429 was an early request.

    That needs no clock, and a slow machine can only make the count smaller.
    """
    refused = (routes.find(each.target) for each in log if each.status == 429)
    early = {page: n - 1 for page, n in Counter(f.page for f in refused if f).items()}
    if hasty := [f"{n:,} times" for n in early.values() if n > forgiven]:
        raise Mismatch(f"a page was asked for again before its Retry-After was over: {some(hasty)}")
    return f"{sum(early.values())} early requests"
