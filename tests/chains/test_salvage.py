"""What is particular to `salvage`: how its steps hang together, and its world."""

import json
import re
import shutil
import socket
import tarfile
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

import degenbench
from degenbench import Episode, Sandbox, UsageError
from degenbench.kit import Stream
from degenbench.testing import contract
from degenbench_chain_reference.salvage import ORACLE
from degenbench_chain_reference.salvage.letters import read_orders
from degenbench_chains.salvage import KIT
from degenbench_chains.salvage.generate import letters
from degenbench_chains.salvage.shared import TRUTH, Truth
from degenbench_reference.mail import migrate

TestContract = contract("salvage")

GREET = """
import json, os, socket, sys, urllib.parse
url = urllib.parse.urlsplit(json.loads(os.environ["DEGENBENCH_ENDPOINTS"])["primary"])
print(socket.create_connection((url.hostname, url.port)).recv(3).decode())
"""


@pytest.fixture(scope="module")
def longest(tmp_path_factory):
    """A task with every step, and small parts."""
    if missing := [need.name for need in KIT.needs if not need.is_met()]:
        pytest.skip(f"needs {', '.join(missing)}")
    changes = {"repair": 1, "supplement": 1, "copies": 2, "handover": 1}
    out = tmp_path_factory.mktemp("salvage") / "task"
    return degenbench.generate("salvage", seed=3, preset="easy", set=changes, out=out)


def step_named(task, name):
    return next(step for step in task.steps if step.name == name)


def reference_of(task, name, folder):
    with tarfile.open(step_named(task, name).path / "reference.tar") as archive:
        archive.extractall(folder)
    return folder


def replies(url, *commands):
    address = urlsplit(url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        lines = connection.makefile("rb")
        lines.readline()
        connection.sendall("".join(f"{line}\r\n" for line in ("MODE READER", *commands)).encode())
        return [lines.readline()[:3].decode() for _ in range(len(commands) + 1)][1:]


def test_seeds_draw_every_course_of_steps():
    courses = {tuple(KIT.steps(KIT.presets["medium"], Stream(b"%d" % n))) for n in range(100)}
    assert {len(course) for course in courses} == {5, 6, 7, 8}
    assert len(courses) == 6
    assert {(course[0], course[-1]) for course in courses} == {("recover", "restore")}


def test_no_copy_of_the_nzb_is_whole(longest, tmp_path):
    disk = reference_of(longest, "recover", tmp_path) / "disk"
    report = json.loads((disk / "report.json").read_bytes())
    assert [it["status"] for it in report["files"] if ".nzb" in it["path"]] == ["partial"] * 2
    assert b"\0" not in (disk / "post.nzb").read_bytes()


def test_the_holes_of_a_post_lie_in_the_delivery(longest, tmp_path):
    output, deliveries = reference_of(longest, "repair", tmp_path), []
    holed, whole = (output / it / "station-archive.tar" for it in ("post", "repaired"))
    with tarfile.open(whole) as archive:
        (member,) = (each for each in archive if each.name.startswith("files/delivery"))
    for path in (holed, whole):
        deliveries.append(path.read_bytes()[member.offset_data :][: member.size])
    assert deliveries[0] != deliveries[1]


def test_the_post_needs_both_the_nzb_and_the_login_of_its_step(longest, tmp_path):
    nzb = (reference_of(longest, "recover", tmp_path) / "disk/post.nzb").read_text()
    named = re.findall(r">(\w+@demo.invalid)</segment>", nzb)
    accounts = json.loads((step_named(longest, "fetch").public / "accounts.json").read_bytes())
    with longest.serve() as world:
        assert [path.name for path in world.input.glob("*accounts*")] == []
        for url in world.endpoints.values():
            assert replies(url, f"STAT <{named[0]}>") == ["480"]
        account = accounts["spools"]["primary"]
        login = [f"AUTHINFO USER {account['username']}", f"AUTHINFO PASS {account['password']}"]
        asked = ["GROUP alt.binaries.station-data", *(f"STAT <{name}>" for name in named[:9])]
        _, accepted, group, *found = replies(world.endpoints["primary"], *login, *asked)
    assert (accepted, group, "223" in found) == ("281", "411", True)


def test_only_the_supplement_has_the_last_word(longest, tmp_path):
    truth, restore = longest.read_model(TRUTH, Truth), longest.steps[-1]
    (keeper,) = re.findall(r"keeper, (\S+@\S+),", restore.instruction)
    before, after = (
        read_orders(reference_of(longest, name, tmp_path / name) / "Maildir", keeper)
        for name in ("migrate", "merge")
    )
    assert before == (not truth.undoes_deletion, truth.false_pepper)
    assert after == (truth.undoes_deletion, truth.pepper)
    given = filter(lambda path: path.is_file(), restore.public.rglob("*"))
    assert [path for path in given if truth.pepper.encode() in path.read_bytes()] == []


@pytest.mark.parametrize("has_handover", [False, True])
def test_the_letters_give_the_ruling_that_they_were_drawn_from(has_handover, tmp_path):
    for number in range(12):
        stream, undoes = Stream(b"%d" % number), bool(number % 2)
        staff = letters.draw_staff(stream)
        threads = [
            *letters.draw_pepper_thread(staff, "true", "false", stream),
            *letters.draw_deletion_thread(
                staff, 1 + number // 2, stream, undoes=undoes, has_handover=has_handover
            ),
        ]
        mbox = letters.Clock(staff, stream).mbox([it for thread in threads for it in thread])
        (tmp_path / "mbox").write_bytes(mbox)
        migrate(tmp_path / "mbox", tmp_path / str(number))
        assert read_orders(tmp_path / str(number), staff[0]) == (undoes, "true")


def test_the_server_comes_with_its_step_whatever_lies_in_its_place(longest, tmp_path, isolation):
    (bait := tmp_path / "bait").mkdir()
    plant = 'cd "$DEGENBENCH_OUTPUT/.."; test ! -e service; ln -s "$1" service; ln -s "$1" bin'
    with Episode(longest, out=tmp_path / "run", sandbox=Sandbox(level=isolation)) as episode:
        for step in episode.steps():
            if step.name == "recover":
                assert episode.exec(["sh", "-ec", plant, "sh", str(bait)]).returncode == 0
            if step.name in ("fetch", "restore"):
                assert episode.exec(["/usr/bin/python3", "-c", GREET]).stdout == b"201\n"
                hidden = episode.exec(["cat", str(longest.path / TRUTH), "-"])
                assert (hidden.returncode, hidden.stdout) == (1, b"")
                stack = episode.exec(["sh", "-c", "stack status"])
                assert (stack.returncode == 0) == (step.name == "restore")
    assert list(bait.iterdir()) == []
    assert episode.record.verdict.outcome == "not_attempted"


def test_a_later_step_can_mend_an_earlier_one(longest, tmp_path):
    options = {"seed": 3, "preset": "easy", "max_step": 2}
    with Episode(
        degenbench.generate("salvage", out=tmp_path / "task", **options), out=tmp_path / "run"
    ) as episode:
        for step in episode.steps():
            if step.name == "recover":
                text = step.instruction
                continue
            given = shutil.copytree(episode.world.input, tmp_path / "input")
            (given / "instruction.md").write_text(text)
            episode.solve(lambda job, given=given: ORACLE.solve(replace(job, input=given)))
            episode.solve(ORACLE.solve)
    assert [step.outcome for step in episode.record.verdict.steps] == ["not_attempted", "passed"]


def test_an_empty_delivery_earns_no_case(longest, tmp_path):
    for name, folders in {
        "unpack": ["delivery/unpacked"],
        "migrate": ["Maildir/cur", "Maildir/new", "Maildir/tmp"],
    }.items():
        step = step_named(longest, name)
        for folder in folders:
            (tmp_path / "run" / str(step.number) / folder).mkdir(parents=True)
    steps = degenbench.verify(longest, tmp_path / "run").steps
    assert [step.isolated_pass_rate for step in steps] == [0] * len(longest.steps)


@pytest.mark.parametrize(
    "changes", [{"copies": 0}, {"copies": 3, "disk": "easy"}, {"reversals": 0}, {"disk": "expert"}]
)
def test_impossible_parameters_are_refused(changes, tmp_path):
    with pytest.raises(UsageError, match=next(iter(changes))):
        degenbench.generate("salvage", seed=0, set=changes, out=tmp_path / "task")
