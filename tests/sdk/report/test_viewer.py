"""The page of a report, a run and a pair of runs, in Chromium."""

import pytest
from playwright.sync_api import expect

import degenbench
from support.machine import cli

MARKUP = "</script><img src=x onerror=alert(1)> {{data}} ' \" \\ <a href=x>b</a>"
SERIES = {"series": MARKUP, "cost": {"usd": 0.5}}


@pytest.fixture
def tab(page):
    """It must log nothing, open no dialog, and ask for nothing but its own file."""
    trouble = []
    for event in ("pageerror", "dialog", "console"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda it: it.url.startswith("file:") or trouble.append(it.url))
    yield page
    assert (trouble, page.locator("img").count()) == ([], 0)


def heading(tab):
    return expect(tab.get_by_role("heading", level=1))


def count_of_runs(tab):
    return expect(tab.get_by_role("status"))


def test_every_mark_leads_to_its_runs_and_back(tab, store, summed, tmp_path):
    broken = {"checks": [{"name": MARKUP, "status": "failed"}], "progress": 0.5}
    for task in range(205):
        store(task, "passed", "late", stage="post-trained", step=2000, **SERIES)
    for task, preset in enumerate(("easy", "easy", "hard")):
        early = {"stage": "pretrained", "step": 10, "about": {"preset": preset}, **SERIES}
        store(task, "failed", MARKUP, verdict=broken, **early)
    store(0, "unavailable", "down", verdict={"reason": "the provider is down"})
    summed(html=tmp_path / "report.html")
    tab.set_viewport_size({"width": 1280, "height": 2600})
    tab.goto((tmp_path / "report.html").as_uri())
    titles = tab.get_by_role("heading", level=2).all_text_contents()
    assert titles == [
        "Attempt rate and completion rate",
        f"{MARKUP}: training stages",
        f"{MARKUP}: training steps",
        *("Progress", "Cost against passes", "Presets of nntp", "The checks that fail most"),
    ]
    expect(tab.locator(".chart:not(:has(svg))")).to_have_count(0, timeout=60_000)
    expect(tab.locator(".heat a.unavailable")).to_have_text("unavailable1\N{NO-BREAK SPACE}run")

    tab.locator("svg [aria-label*='late at 2000'][aria-label*='passed, of']").last.click()
    count_of_runs(tab).to_have_text("205 runs")
    tab.get_by_role("button", name="Show more (5 left)").click()
    assert tab.locator("tbody tr").count() == 205
    tab.go_back()
    tab.locator("svg [aria-label*='3 of 208 failed']").click(timeout=60_000)
    count_of_runs(tab).to_have_text("3 runs")
    tab.get_by_label("preset").select_option("hard")
    count_of_runs(tab).to_have_text("1 run")
    tab.reload()
    tab.get_by_role("link", name="0207").click()
    heading(tab).to_have_text(f"{MARKUP} on nntp hard, independent")
    tab.go_back()
    tab.go_back()
    count_of_runs(tab).to_have_text("3 runs")

    tab.get_by_role("link", name="Runs").click()
    count_of_runs(tab).to_have_text("209 runs")
    tab.get_by_label("search").fill("PROVIDER down")
    count_of_runs(tab).to_have_text("1 run")
    tab.get_by_role("link", name="Tables").click()
    expect(tab.get_by_role("heading", level=2).first).to_have_text("Family by condition")
    tab.go_back()
    expect(tab.get_by_label("search")).to_have_value("PROVIDER down")
    tab.goto(f"{tab.url.partition('#')[0]}#run?id=constructor")
    heading(tab).to_have_text("There is no such view")


def test_two_runs_are_compared_by_keyboard_on_a_phone(tab, example_task, tmp_path, namespaces):
    scripts = {"a": ["ls", "echo", "pwd", "id"], "b": ["ls", "pwd", f": {MARKUP}", "id"]}
    for name, commands in scripts.items():
        with degenbench.Episode(example_task, out=tmp_path / "runs" / name) as episode:
            for command in commands:
                episode.exec(["sh", "-c", command])
    degenbench.report(tmp_path / "runs", html=tmp_path / "report.html")
    tab.set_viewport_size({"width": 400, "height": 800})
    tab.emulate_media(color_scheme="dark")
    tab.goto((tmp_path / "report.html").as_uri())

    def follow(selector):
        for _ in range(40):
            tab.keyboard.press("Tab")
            if tab.locator(f"{selector}:focus").count():
                assert tab.evaluate("document.documentElement.scrollWidth") == 400
                return tab.keyboard.press("Enter")
        return pytest.fail(f"the keyboard does not reach {selector}")

    for selector in (".heat a", "a:text-is('compare')", "a:text-is('with this')"):
        tab.wait_for_selector(selector)
        follow(selector)
    heading(tab).to_have_text("The runs part at step A 2")
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 22, 27)"
    expect(tab.locator("pre", has_text="onerror").first).to_have_text(f": {MARKUP}")

    files = tmp_path / "runs/a", tmp_path / "runs/b"
    found = degenbench.diff_runs(*files, html=tmp_path / "diff.html")
    tab.goto((tmp_path / "diff.html").as_uri())
    pairs = tab.evaluate("async () => pairsOf(await Promise.all([0, 1].map(transcript)))")
    assert [(*it["places"], it["differs"]) for it in pairs] == [
        (it.first, it.second, it.differs) for it in found.pairs
    ]
    assert [it.differs for it in found.pairs] == [None, "action", None, "action", None]


def test_the_example_has_a_page_with_every_request(tab, tmp_path):
    assert cli("example", cwd=tmp_path).returncode == 0
    tab.goto((tmp_path / "example/run.html").as_uri())
    expect(tab.locator(".step")).to_have_count(4)
    expect(tab.locator(".events tbody tr")).to_have_count(15)
    expect(tab.locator(".step").nth(2)).to_contain_text("SHA-256 7c217b61")
