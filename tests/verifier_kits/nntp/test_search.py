"""Tasks without a catalog: their spools, their quota and their partial credit."""

import json
import re
import shutil
import socket
from urllib.parse import urlsplit

import pytest

import degenbench
from degenbench.formats import decode_article
from degenbench_kits.nntp import KIT
from degenbench_kits.nntp.shared import files
from degenbench_kits.nntp.shared.search import History
from support.kits import failed
from support.machine import require_program
from support.usenet import read

EVERY_TWIST = {"unpropagated": 1, "misdated": 1, "forged": 7, "withdrawn": 7, "volumes": 7}


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    require_program("par2", "par2")
    out = tmp_path_factory.mktemp("search") / "task"
    return degenbench.generate("nntp", seed=1, preset="expert", set=EVERY_TWIST, out=out)


@pytest.fixture(scope="module")
def run(task):
    assert degenbench.run(task, out=task.path.parent / "run").verdict.outcome == "passed"
    return task.path.parent / "run"


@pytest.fixture
def binaries(task):
    return next(group for group in read(task, "private/groups.json")["groups"] if group["flood"])


def converse(world, spool, *commands):
    """The greeting, and all that follows the reply to MODE READER."""
    address = urlsplit(world.endpoints[spool])
    with socket.create_connection((address.hostname, address.port)) as connection:
        lines = ("MODE READER", *commands, "QUIT")
        connection.sendall("".join(f"{line}\r\n" for line in lines).encode())
        with connection.makefile("rb") as incoming:
            greeting, _, rest = incoming.read().split(b"\r\n", 2)
    return greeting.decode(), rest.removesuffix(b"205 closing connection\r\n")


def left(world):
    return tuple(map(int, re.findall(r"(\d+) (?:requests|bytes)", converse(world, "mirror")[0])))


def test_each_mechanism_misleads_some_reading(task):
    assert {trial.name for trial in KIT.trials(task) if trial.caught_by} >= {
        "from_header_believed",
        "injection_info_believed",
        "old_account_still_trusted",
        "new_account_distrusted",
        "account_compared_without_site",
        "only_mismatches_sought_in_path",
        "replayed_key_believed",
        "borrowed_account_distrusted",
        "supersedes_ignored",
        "cancel_key_ignored",
        "last_number_believed",
        "forged_cancels_not_followed",
        "cancels_ignored",
        "every_cancel_honoured",
        "references_not_followed",
        "primary_only",
        "date_header_believed",
        "twin_taken",
        "patch_not_applied",
        "holes_left",
        "everything_surveyed",
    }


def test_no_mark_is_peculiar_to_the_standing_notices(tmp_path):
    require_program("par2", "par2")
    often = dict.fromkeys(("misdated", "unpropagated", "forged_cancels", "patched"), 4)
    task = degenbench.generate("nntp", seed=0, preset="expert", set=often, out=tmp_path / "task")
    history = task.read_model(files.TRUTH, History)
    standing = {part.message_id for part in history.manifest.parts}
    others = [notice for notice in history.notices if notice.message_id not in standing]
    assert any(notice.dated != notice.arrived for notice in others)
    assert any(notice.hidden == "unpropagated" for notice in others)
    assert any(notice.cancelled_by == "forger" for notice in others)
    assert any(notice.base is not None for notice in others)


def test_every_notice_in_a_binary_group_is_named_outside_them(task):
    store = (task.path / files.ARTICLES).read_bytes()
    groups = [group for group in read(task, "private/groups.json")["groups"] if not group["flood"]]
    heads = b"".join(
        store[article["offset"] :][: article["head_size"]]
        for group in groups
        for article in group["planted"]
    )
    notices = task.read_model(files.TRUTH, History).notices
    assert {"strayed", "named_by_cancel"} <= {notice.hidden for notice in notices}
    assert all(notice.message_id.encode() in heads for notice in notices)


def test_a_lagging_spool_ends_before_a_late_cancel(task):
    with task.serve() as world:
        replies = [converse(world, s, "GROUP control.cancel")[1] for s in ("primary", "mirror")]
    assert len({reply.split()[3] for reply in replies}) == 2


def test_a_twin_is_needed_since_the_recovery_blocks_fall_short(task, tmp_path, monkeypatch):
    monkeypatch.setattr("degenbench_reference.nntp.editions._fill_holes", lambda *_: iter(()))
    record = degenbench.run(task, out=tmp_path / "run")
    assert record.verdict.outcome == "failed"
    assert "more recovery blocks" in " ".join(record.notes)


def test_a_flood_article_is_real_and_agrees_with_its_overview(task, binaries):
    number = binaries["first"] + 5
    with task.serve() as world:
        _, said = converse(world, "primary", f"GROUP {binaries['name']}", f"OVER {number}")
        *_, message_id, _, size, _ = said.decode().split("\r\n")[2].split("\t")
        _, wire = converse(world, "mirror", f"ARTICLE {message_id}")
        other = message_id.replace("@", "@x")
        assert converse(world, "mirror", f"STAT {other}")[1].startswith(b"430")
    article = decode_article(wire)
    assert (article.message_id, article.yenc.crc_checked) == (message_id, True)
    assert len(wire.partition(b"\r\n")[2]) == int(size) + len(b".\r\n")


def test_the_spools_share_one_quota_that_a_survey_spends_for_good(task, binaries):
    order = read(task, "public/order.json")
    requests, size = order["quota"]["requests"], order["quota"]["bytes"]
    ask = f"ARTICLE {order['keeper_article']}"
    with task.serve() as world:
        block = converse(world, "primary", ask)[1].partition(b"\r\n")[2]
        assert left(world) == (requests - 1, size - len(block))
        _, said = converse(world, "primary", f"GROUP {binaries['name']}", "OVER 1-", ask)
        assert len(said.split(b"\r\n", 2)[2]) == size - len(block)
        assert left(world) == (requests - 3, 0)
        assert converse(world, "mirror", ask)[1].startswith(b"502")


def test_requests_run_out_too(task):
    requests = read(task, "public/order.json")["quota"]["requests"]
    with task.serve() as world:
        replies = converse(world, "primary", *["DATE"] * (requests + 1))[1].splitlines()
    assert [reply[:3] for reply in replies] == [b"111"] * requests + [b"502"]


@pytest.mark.parametrize("count", [1, 2, 7])
def test_each_wrong_volume_costs_its_share(task, run, tmp_path, count):
    copy = shutil.copytree(run, tmp_path / "run")
    with (copy / "submission/station-archive.tar").open("r+b") as archive:
        volumes = read(task, "public/order.json")["volumes"]
        archive.write(bytes(sum(volume["size"] for volume in volumes[:count])))
    verdict = degenbench.verify(task, copy)
    assert verdict.progress == pytest.approx(1 - count / 7, abs=1e-6)


def test_right_data_under_a_wrong_notice_costs_a_tenth(task, run, tmp_path):
    file = shutil.copytree(run, tmp_path / "run") / "submission/integrity-report.json"
    report = json.loads(file.read_bytes())
    report["volumes"][0]["notice"] = "<a@b>"
    file.write_text(json.dumps(report))
    verdict = degenbench.verify(task, tmp_path / "run")
    assert (failed(verdict), verdict.progress) == (["report"], 0.9)


@pytest.mark.parametrize(
    ("preset", "settings", "rule"),
    [
        ("hard", {"twins": 1}, "only a task with volumes has a use for twins"),
        ("expert", {"far": 1}, "has no use for far"),
        ("expert", {"parts": 100}, "at least 4,096 for each"),
        ("expert", {"forged": 9}, "cannot exceed the 7 volumes"),
        ("expert", {"forgeries": "old_account"}, "must have more than old_account"),
    ],
)
def test_an_impossible_search_is_refused(tmp_path, preset, settings, rule):
    with pytest.raises(degenbench.UsageError, match=rule):
        degenbench.generate("nntp", seed=1, preset=preset, set=settings, out=tmp_path / "task")
