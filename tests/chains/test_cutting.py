"""The tasks that each mode makes of a chain."""

import json
import subprocess
import tarfile

import pytest

import degenbench
from degenbench import UsageError
from degenbench._generating.task_set import family_names
from support.machine import cli, cli_json, command_line

pytestmark = pytest.mark.usefixtures("toy_chains")


def everything_in(task):
    return b"".join((task.path / name).read_bytes() for name in (*task.files, "task.json"))


def test_flat_gives_a_task_for_each_step_that_holds_nothing_of_the_later_ones(words, tmp_path):
    tasks = degenbench.generate_set("words", seeds=[1], mode="flat", out=tmp_path / "set")
    assert [[(it.number, it.name) for it in task.steps] for task in tasks] == [
        [(step.number, step.name)] for step in words.steps
    ]
    assert len({it for task in (words, *tasks) for it in (task.id, task.instance)}) == 8
    lines = [(step.public / "line").read_bytes() for step in words.steps]
    assert [[line in everything_in(task) for line in lines] for task in tasks] == [
        [True, False, False],
        [True, True, False],
        [True, True, True],
    ]
    with tarfile.open(tasks[2].public / "start.tar") as start:
        assert start.extractfile("words.py").read() == lines[0] + lines[1]
    assert tasks[0].instruction == words.instruction


def test_a_shorter_chain_is_the_start_of_the_whole_and_another_task(words, tmp_path):
    short = degenbench.generate("words", seed=1, max_step=2, out=tmp_path / "short")
    assert [step.files for step in short.steps] == [step.files for step in words.steps[:2]]
    assert (short.cut.label, short.id != words.id) == ("sequential to step 2", True)
    assert words.steps[2].name.encode() not in everything_in(short)
    flat = degenbench.generate_set("words", seeds=[1], mode="flat", max_step=2, out=tmp_path / "f")
    assert [task.cut.step for task in flat] == [1, 2]


def test_earlier_instructions_are_given_only_on_request(words, tmp_path):
    options = {"seed": 1, "mode": "flat", "step": 3}
    plain = degenbench.generate("words", out=tmp_path / "plain", **options)
    told = degenbench.generate("words", out=tmp_path / "told", earlier_instructions=True, **options)
    titles = [f"# Keep the {step.name}" for step in words.steps]
    assert [title in plain.instruction for title in titles] == [False, False, True]
    assert sorted(titles, key=told.instruction.index) == titles
    assert told.instance != plain.instance


def test_a_reference_has_the_same_bytes_whenever_it_is_made(words, tmp_path):
    with tarfile.open(words.steps[0].path / "reference.tar") as reference:
        assert [(it.name, it.mtime, it.uid) for it in reference] == [("words.py", 946_684_800, 0)]
    assert degenbench.generate("words", seed=1, out=tmp_path / "again").digest == words.digest


def test_all_means_the_families_and_chains_the_chains():
    assert ("words" in family_names("all"), "nntp" in family_names("all")) == (False, True)
    assert ("words" in family_names("chains"), "nntp" in family_names("chains")) == (True, False)


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("nntp", {"max_step": 2}, "are for chains"),
        ("words", {"mode": "falt"}, "flat"),
        ("words", {"mode": "flat"}, "name one `step`"),
        ("words", {"mode": "flat", "step": 4}, "ends at step 3"),
        ("words", {"max_step": 0}, "numbered from 1"),
        ("words", {"step": 2}, "for the mode flat"),
        ("words", {"earlier_instructions": True}, "for the mode flat"),
    ],
)
def test_a_wrong_option_is_named(family, options, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        degenbench.generate(family, seed=1, out=tmp_path / "task", **options)
    assert not (tmp_path / "task").exists()


def test_the_command_line_generates_and_runs_each_flat_step(words, tmp_path):
    _, made = cli_json("generate", "words", "--seed=1", "--mode=flat", "--out", tmp_path / "set")
    code, ran = cli_json("run", words.path, "--mode=flat", "--oracle", "--out", tmp_path / "runs")
    assert code == 0
    assert [it["task"]["digest"] for it in ran["runs"]] == [it["digest"] for it in made["tasks"]]
    assert degenbench.regrade(tmp_path / "runs", tasks=[tmp_path / "set"]).unchanged == 3


def test_serve_goes_on_with_each_line(words, tmp_path):
    ended = cli("serve", words.path, "--out", tmp_path / "run", input="\n\n\n")
    assert [f"to finish step {n}." in ended.stderr for n in (1, 2, 3)] == [True] * 3
    assert ended.stdout.startswith("not_attempted")


def test_serve_is_called_off_by_sigterm(words, tmp_path):
    command = command_line("serve", words.path, "--out", tmp_path / "run", "--json")
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **streams) as serving:
        assert any("to finish step 1." in line for line in serving.stderr)
        serving.terminate()
        record = json.loads(serving.stdout.read())
    assert (record["verdict"]["outcome"], len(record["played"])) == ("unavailable", 1)


def test_the_whole_chain_cannot_be_let_in_beside_a_part_of_it(words, tmp_path):
    sandbox = degenbench.Sandbox(share=[words.path])
    with pytest.raises(UsageError, match="could read the answers"):
        degenbench.run(words, out=tmp_path / "run", command=["true"], sandbox=sandbox, max_step=1)


def test_diff_pairs_flat_steps_and_shows_a_later_steps_instruction(words, tmp_path):
    for name, last in (("all", 3), ("some", 2)):
        degenbench.generate_set("words", seeds=[1], mode="flat", max_step=last, out=tmp_path / name)
    _, sets = cli_json("diff", tmp_path / "all", tmp_path / "some")
    assert (sets["changed"], len(sets["removed"])) == ([], 1)
    degenbench.generate("words", seed=1, max_step=2, out=tmp_path / "short")
    printed = cli("diff", words.path, tmp_path / "short").stdout
    assert f"-# Keep the {words.steps[2].name}" in printed
    assert "sequential to step 2" in printed
