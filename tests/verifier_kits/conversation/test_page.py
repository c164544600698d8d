"""The rating page, in Chromium."""

import degenbench
from degenbench.kit import Job
from degenbench_kits.conversation import summarise_ratings, write_packets
from degenbench_kits.conversation.tools.solver import Solver

MARKUP = "</script><!-- <b>bold</b> &amp; {{data}}"


def test_a_person_rates_reloads_and_downloads(page, task, runs, tmp_path):
    with task.serve() as world:
        job = Job(input=world.input, output=world.output, endpoints=world.endpoints, exec=None)
        Solver(task, texts=[MARKUP], tells=False)(job)
        degenbench.record(task, world.output, observed=world.observed, out=tmp_path / "run")
    key = write_packets([tmp_path / "run", runs[0]], tmp_path / "out", tasks=[task])
    errors, requests, shown = [], [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := (tmp_path / "out/raters/index.html").as_uri())
    for entry, button in zip(key.packets.values(), ("Next", "Previous"), strict=True):
        shown.append(page.locator("[data-side=author]").first.inner_text())
        page.get_by_label(entry.user, exact=True).check()
        for anchor in ("Mostly natural", "In every turn", "Changes often"):
            page.get_by_label(anchor).check()
        page.get_by_role("button", name=button).click()
    page.reload()
    assert page.get_by_label("Mostly natural").is_checked()
    assert page.get_by_role("status").inner_text() == "Packet 1 of 2; 2 fully rated."
    page.get_by_role("button", name="Download").click()
    assert page.get_by_role("status").inner_text() == "Enter your name first."
    page.get_by_label("Your name").fill('=Zoë, "Z"')
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    download.value.save_as(tmp_path / "ratings.csv")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Start over").click()
    assert not page.get_by_label("Mostly natural").is_checked()
    assert (errors, set(requests), MARKUP in shown) == ([], {address}, True)
    summary = summarise_ratings(tmp_path / "out/key.json", tmp_path / "ratings.csv")
    assert summary.raters == {'\'=Zoë, "Z"': "person"}
    for group in summary.groups:
        assert (group.picks.user, [score.mean for score in group.scores.values()]) == (1, [4, 5, 2])
