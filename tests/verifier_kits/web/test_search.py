import json
from collections import Counter

import pytest

import degenbench
from degenbench.kit import HttpRequest
from degenbench_kits.web import KIT
from degenbench_kits.web.shared.search import SEARCH, SearchSite
from degenbench_kits.web.world.search import SearchServer

EVERYTHING = {
    "page_rules": 5,
    **dict.fromkeys(("time_zone", "summer_time", "reserved_stock", "sold_out_hidden"), 1),
    "browser_effects": 4,
}


def make(folder, seed=1, **settings):
    return degenbench.generate("web", seed=seed, preset="expert", set=settings, out=folder / "task")


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return make(tmp_path_factory.mktemp("search"), **EVERYTHING)


@pytest.fixture(scope="module")
def site(task):
    return task.read_model(SEARCH, SearchSite)


def get(server, target):
    return server.respond(HttpRequest("GET", target))


def test_the_first_response_is_of_the_stated_revision_and_each_request_adds_one(task, site):
    server = SearchServer(site)
    revisions = [int(get(server, path).headers["X-Revision"]) for path in ("/", "/none", "/")]
    assert f"revision {revisions[0]}, the state just before your first" in task.instruction
    assert revisions == [revisions[0] + n for n in range(3)]


def test_the_site_answers_as_many_requests_as_stated(task, site):
    server = SearchServer(site)
    responses = [get(server, "/") for _ in range(site.budget + 2)]
    assert f"answers {site.budget} requests" in task.instruction
    assert [each.status for each in responses] == [200] * site.budget + [403, 403]
    assert responses[site.budget - 1].headers["X-Requests-Left"] == "0"


def test_the_journal_begins_at_the_stale_index_and_then_forgets(site):
    server = SearchServer(site)
    found = json.loads(get(server, site.names["search"]).body)
    assert len(found[site.names["hits"]]) == site.cap
    journals = [json.loads(get(server, site.names["journal"]).body) for _ in range(60)]
    assert journals[0]["changes"][0]["rev"] == found[site.names["as_of"]] + 1
    assert len(journals[-1]["changes"]) == site.journal


@pytest.mark.parametrize("query", ["page=2", "{low}=1.5", "{low}=" + "9" * 500, "{sort}=name"])
def test_a_query_that_the_form_cannot_send_is_refused(site, query):
    target = f"{site.names['search']}?{query.format(**site.names)}"
    assert get(SearchServer(site), target).status == 400


def test_references_beyond_the_stated_limit_are_ignored(site):
    references = [row["id"] for row in site.rows[: site.most_references + 3]]
    query = "{search}?{sold_out}=1&{ids}=".format(**site.names) + ",".join(references)
    found = json.loads(get(SearchServer(site), query).body)
    assert {hit[site.names["id"]] for hit in found[site.names["hits"]]} == set(references[:-3])
    assert f"Up to {site.most_references} references" in site.pages["/"]


@pytest.mark.parametrize(
    ("day", "listed"),
    [("03-30", "03-30"), ("03-31", "04-01"), ("10-26", "10-27"), ("10-27", "10-27")],
)
def test_summer_time_runs_between_the_last_sundays_of_march_and_october(site, day, listed):
    vienna = site.display.model_copy(update={"utc_offset": 1})
    row = {**site.rows[0], "created": f"2024-{day}T22:30:00Z"}
    assert vienna.shown(row)["listed"] == f"2024-{listed}"


def test_a_refresh_header_leads_to_the_page_with_the_other_note(site):
    (effect,) = (each for each in site.display.effects if each.means == "refresh")
    row = next(filter(effect.covers, site.rows_after(site.history + 2).values()))
    server, path = SearchServer(site), site.names["item"] + row["id"]
    first = get(server, path)
    onward = get(server, path + first.headers["Refresh"].removeprefix("0; url="))
    assert effect.text not in first.body.decode()
    assert effect.text in onward.body.decode()
    assert "Refresh" not in onward.headers


def test_each_rule_has_lasting_witnesses_and_leaves_no_room_for_a_guess(site):
    opening, last = site.rows_after(site.history), site.rows_after(len(site.changes))
    rows = [row for row in opening.values() if row["department"] == site.department]
    for rule in (*site.display.rules, *site.display.effects):
        assert sum(rule.covers(row) and row["id"] in last for row in rows) >= 10
    assert max(sum(rule.covers(row) for rule in site.display.rules) for row in rows) == 1
    assert 50 not in {(r["amount"] or 0) * site.display.percent(r, "amount") % 100 for r in rows}
    assert max(Counter((row["depot"], row["amount"]) for row in rows).values()) < site.cap


def test_every_mechanism_has_a_wrong_answer(task):
    assert {trial.name for trial in KIT.trials(task)} >= {
        *("split_by_price_only", "split_by_maker_only", "tied_prices_cut_off", "dates_in_utc"),
        *("sold_out_left_hidden", "stale_index_believed", "withdrawn_items_lost", "moves_kept"),
        *("bulk_changes_kept", "reserved_stock_misread", "rule_on_created_missed"),
        *("page_stylesheet_ignored", "page_attribute_ignored", "page_script_ignored"),
        "page_refresh_ignored",
        *("print_style_applied", "summer_time_missed", "references_beyond_the_limit_lost"),
    }


@pytest.mark.parametrize(
    "settings",
    [
        EVERYTHING,
        {"journal": 0, "bulk_changes": 0, "index_lag": 0, "page_rules": 0},
        {"journal": 20, "index_lag": 20, "items": 400, "result_cap": 50},
    ],
)
def test_the_oracle_needs_no_spare_requests(tmp_path, settings):
    task = make(tmp_path, seed=2, spare_requests=0, **settings)
    assert degenbench.run(task, out=tmp_path / "run").verdict.outcome == "passed"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"result_cap": 0}, "need a result_cap"),
        ({"result_cap": [0, 30]}, "from 20 to 50"),
        ({"reference_limit": 3}, "at least 8"),
        ({"effect_means": "script"}, "more than there are"),
        ({"items": 100}, "from 400"),
        ({"journal": 0}, "need a journal"),
        ({"index_lag": 40}, "no less than index_lag"),
    ],
)
def test_an_impossible_search_is_refused(tmp_path, settings, cause):
    with pytest.raises(degenbench.UsageError, match=cause):
        make(tmp_path, **settings)


def test_a_real_browser_shows_what_the_truth_holds(task, site, page):
    opening, last = site.rows_after(site.history), site.rows_after(len(site.changes))
    steady = [row for row in opening.values() if last.get(row["id"]) == row]
    with task.serve() as world:
        for effect in site.display.effects:
            # One on which the effect can be seen, unless it is only for paper.
            changed = (r for r in steady if site.display.shown(r) != site.display.served(r))
            row = next(filter(effect.covers, steady if effect.means == "print" else changed))
            page.goto(world.endpoints["site"] + site.names["item"] + row["id"])
            if effect.means == "refresh":
                page.wait_for_url(lambda url: "?" in url)
            cell, due = page.locator(f".f-{effect.field} td"), site.display.shown(row)[effect.field]
            if effect.means in ("stylesheet", "attribute", "print"):
                assert (cell.count(), cell.is_visible()) == (1, effect.means == "print")
            else:
                assert cell.inner_text() == str(due)
        page.goto(world.endpoints["site"])
        page.get_by_role("button", name="Search").click()
        page.locator("#results li").nth(site.cap - 1).wait_for()
        assert page.locator("#results li").count() == site.cap
