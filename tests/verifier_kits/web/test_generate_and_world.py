import json
import re

import pytest

import degenbench
from degenbench.kit import HttpRequest, Stream
from degenbench_kits.web import KIT
from degenbench_kits.web.shared.files import SITE, TRUTH, Pages, Truth
from degenbench_kits.web.world.server import Website

ALL_TRAPS = {
    *("next", "numbers", "cursor", "repeating_end", "base_href", "bare_ampersands", "throttling"),
    *("detail_pages", "duplicates", "partial_duplicates", "near_duplicates", "uneven_rows"),
    *("adverts", "comments", "asides", "layouts", "column_order", "unclosed_tags", "line_breaks"),
    *("entities", "legacy_charset", "charset_in_header", "latin1_label", "decimal_commas"),
    *("uneven_duplicates", "partial_last_copies", "white_space"),
}


def make(folder, seed=1, **settings):
    return degenbench.generate("web", seed=seed, out=folder / f"task{seed}", set=settings)


def get(site, target):
    return site.respond(HttpRequest("GET", target))


def start_of(task):
    return json.loads((task.public / "collection.json").read_bytes())["start"]


def test_the_default_preset_meets_every_trap_within_twenty_seeds(tmp_path):
    tasks = [make(tmp_path, seed) for seed in range(20)]
    assert {trap for task in tasks for trap in task.read_model(TRUTH, Truth).traps} == ALL_TRAPS


@pytest.mark.parametrize("pagination", ["next", "numbers", "cursor"])
def test_each_pagination_validates_with_its_traps(pagination):
    traps = dict.fromkeys(("base_href", "repeating_end", "bare_ampersands"), 1)
    settings = {**traps, "pagination": pagination, "throttled_pages": 0, "legacy_pages": 4}
    assert degenbench.validate("web", seeds=range(2), set=settings).problems == ()


def test_a_site_of_unclosed_tables_full_of_decoys_validates():
    settings = {"layouts": "table", "unclosed_pages": 9, "decoys": 90, "throttled_pages": 0}
    assert degenbench.validate("web", seeds=range(2), set=settings).problems == ()


def test_the_smallest_site_validates():
    nothing_special = dict.fromkeys(("near_duplicates", "detail_pages", "throttled_pages"), 0)
    settings = {**nothing_special, "items": 2, "page_size": 1, "duplicates": [0, 2]}
    assert degenbench.validate("web", seeds=range(6), set=settings).problems == ()


def test_the_last_page_repeats_under_ever_new_links(tmp_path):
    task = make(tmp_path, pagination="next", repeating_end=1, items=40, page_size=10)
    site = Website(task, clock=None)
    bodies = {n: get(site, f"{start_of(task)}page/{n}/").body for n in (4, 5, 99)}
    assert all(b'page/%d/">Next' % (n + 1) in body for n, body in bodies.items())
    assert len({body.rpartition(b"<nav")[0] for body in bodies.values()}) == 1


def test_without_the_trap_there_is_no_page_after_the_last(tmp_path):
    task = make(tmp_path, pagination="numbers", repeating_end=0, items=40, page_size=10)
    site = Website(task, clock=None)
    numbers = ("0", "1", "4", "5", "x", "9" * 5000)
    statuses = [get(site, f"{start_of(task)}?page={number}").status for number in numbers]
    assert statuses == [404, 200, 200, 404, 404, 404]


def test_a_throttled_page_opens_when_retry_after_says(tmp_path):
    task = make(tmp_path, throttled_pages=1)
    (address,) = (a for a, page in task.read_model(SITE, Pages).pages.items() if page.throttled)
    site = Website(task, clock=iter([100.0, 100.9, 101.0, 500.0]).__next__)
    responses = [get(site, address) for _ in range(4)]
    assert [response.status for response in responses] == [429, 429, 200, 200]
    assert responses[0].headers["Retry-After"] == responses[1].headers["Retry-After"] == "1"


def test_the_site_redirects_to_the_slash_and_can_only_be_read(tmp_path):
    task = make(tmp_path)
    site, start = Website(task, clock=None), start_of(task)
    moved = get(site, f"{start[:-1]}?a=1")
    assert (moved.status, moved.headers["Location"]) == (301, f"{start}?a=1")
    assert site.respond(HttpRequest("POST", start)).status == 405
    assert get(site, "/private/truth.json").status == 404


@pytest.mark.parametrize("base_href", [0, 1])
def test_every_link_leads_to_a_page_and_every_page_can_be_reached(tmp_path, base_href):
    task = make(tmp_path, base_href=base_href, detail_pages=3)
    site, routes = Website(task, clock=None), task.read_model(TRUTH, Truth).routes
    reached, pending = {"/"}, ["/"]
    while pending:
        page = get(site, pending.pop()).body.decode("latin-1")
        base = "".join(re.findall(r'<base href="(.*?)"', page))
        for href in re.findall(r'<(?:a|link) [^>]*href="(.*?)"', page):
            address = routes.find(href if href.startswith("/") else base + href).page
            pending += {address} - reached
            reached.add(address)
    assert reached == set(task.read_model(SITE, Pages).pages)


def test_options_have_one_length_unless_they_are_depths_of_a_path():
    asked = KIT.questions(KIT.presets["medium"], Stream(b"a"))
    relative = [question for question in asked if "no base element" in question.prompt]
    assert len(relative) == 4
    for question in asked:
        assert len(question.wrong) == 3
        if question not in relative:
            assert {len(option) for option in question.wrong} == {len(question.right)}
