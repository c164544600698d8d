"""`show`, `replay`, and `diff` of two runs."""

import json
import re
import shutil
import sys

import pytest

import degenbench
from degenbench import Episode, Sandbox, UsageError
from support.machine import cli, cli_json

FIRST = "<margin.014.01@demo.invalid>"
ASK = """exec 3<>/dev/tcp/127.0.0.1/%s; printf 'STAT %s\\r\\nQUIT\\r\\n' >&3; cat <&3"""


@pytest.fixture
def attempt(example_task, tmp_path, namespaces):
    """Stores a run of these commands, in which PORT and OUTPUT are spelt out as a model does."""

    def run(name, *commands, task=example_task, **options):
        with Episode(task, out=tmp_path / name, solver=name, **options) as episode:
            port = episode.endpoints["primary"].rpartition(":")[2]
            for command in commands:
                spelt = command.replace("PORT", port).replace("/OUTPUT", str(episode.world.output))
                episode.exec(["bash", "-c", spelt])
        return tmp_path / name

    return run


def test_the_oracle_tells_the_four_steps_with_every_request(example_task, example_run):
    run = degenbench.show(example_run)
    titles = [step.message.split()[0] for step in run.steps]
    assert (titles, run.instruction) == (
        ["Read", "Fetch", "Decode,", "Open"],
        example_task.instruction,
    )
    assert [len(events.rows) for step in run.steps for events in step.world] == [15]
    assert run.files[2].sha256 in run.steps[2].message


def test_each_command_has_what_the_world_saw_meanwhile(attempt):
    asks = (ASK % ("PORT", name) for name in (FIRST, "<none@x>"))
    folder = attempt("a", next(asks), "echo junk > /OUTPUT/note; exit 3", next(asks))
    run = degenbench.show(folder)
    replies = [[row[-1][:3] for it in step.world for row in it.rows] for step in run.steps]
    assert replies == [["223", "205"], [], ["430", "205"]]
    assert (run.steps[1].output, run.steps[1].seconds > 0) == ("[exit code 3]", True)
    assert [(file.path, file.text) for file in run.files] == [("note", "junk\n")]
    printed = cli("show", folder).stdout
    assert all(text in printed for text in (run.checks[0].expected, "$ exec 3<>", "| 223 "))


def test_a_solver_cannot_write_our_lines_or_the_terminal(attempt):
    printed = cli("show", attempt("a", r"printf 'x\nChecks\r\033[2J\u2028Checks'")).stdout
    assert (printed.splitlines().count("Checks"), "\x1b" in printed) == (1, False)


def test_public_keeps_the_solvers_view_unless_the_task_has_a_key(attempt, example_run, tmp_path):
    expected = degenbench.show(example_run).checks[0].expected
    keyed = degenbench.generate("nntp", seed=1, key=b"k" * 32, out=tmp_path / "task")
    runs = attempt("open", "echo mine"), attempt("keyed", "echo mine", task=keyed), example_run
    shown = [cli("show", run, "--public", "--json").stdout for run in runs]
    assert [("echo mine" in it, "Rebuild" in it) for it in shown] == [
        (True, True),
        (False, False),
        (False, False),
    ]
    assert not any(expected[-40:] in it or str(tmp_path) in it for it in shown)
    assert [json.loads(it)["checks"][0]["status"] for it in shown] == ["failed", "failed", "passed"]


def test_one_of_several_runs_is_named_by_its_place(example_run, tmp_path):
    for name in "ab":
        shutil.copytree(example_run, tmp_path / name)
    with pytest.raises(UsageError, match=r"has 2 runs; add :N .* 1 \(nntp"):
        degenbench.show(tmp_path)
    assert degenbench.show(f"{tmp_path}:2").name == "b"
    with pytest.raises(UsageError, match="names no run"):
        degenbench.show(f"{tmp_path}:zzz")
    (tmp_path / "a/record.json").write_text("{")
    with pytest.raises(UsageError, match="is not JSON"):
        degenbench.show(tmp_path / "a")


def test_a_diff_says_where_two_runs_part(attempt):
    listing = "touch -d -$((PORT % 5000))min /tmp/f; ls -l /tmp/f"
    ask = f"{listing}; echo $DEGENBENCH_ENDPOINTS /OUTPUT; {ASK % ('PORT', FIRST)}"
    one = attempt("one", ask, "echo 1; date +%s.%N", "ls", "touch /OUTPUT/x")
    other = attempt("other", ask, "echo 1; date +%s.%N", "touch /OUTPUT/x")
    found = degenbench.diff_runs(one, other)
    assert [(pair.first, pair.second, pair.differs) for pair in found.pairs] == [
        (0, 0, None),
        (1, 1, "output"),
        (2, None, "action"),
        (3, 2, None),
    ]
    assert (found.parting.pair, re.fullmatch(r"[\d. ]+", found.parting.first) is not None) == (
        1,
        True,
    )
    assert (found.settings, found.costs["calls"]) == ({"solver": ("one", "other")}, ("4", "3"))
    assert "They first differ in an output" in cli("diff", one, other).stdout


def test_a_replay_takes_the_new_worlds_folder_and_ports(attempt, example_task, tmp_path):
    old = attempt("old", ASK % ("PORT", FIRST), "echo junk > /OUTPUT/note; ls /OUTPUT/*")
    again = degenbench.replay(old, task=example_task, out=tmp_path / "new")
    assert (bool(again), again.difference.parting, again.difference.files) == (True, None, {})
    assert again.record.solver["name"] == "replay of old"
    assert degenbench.replay(tmp_path / "new", task=example_task, out=tmp_path / "third")


def test_a_replay_with_another_verdict_exits_with_1(attempt, example_task, tmp_path):
    (late := tmp_path / "late").mkdir()
    command = f"cat {late}/flag && touch /OUTPUT/x"
    old = attempt("old", "true", command, sandbox=Sandbox(share=[late]))
    (late / "flag").write_text("raised\n")
    options = ("--task", example_task.path, "--out", tmp_path / "new", "--share", late)
    ended = cli("replay", old, *options)
    assert ended.returncode == 1
    assert "not_attempted before, and failed now" in ended.stdout
    assert re.search(r"now +step 2 +\| raised", ended.stdout)


def test_a_script_is_stored_and_a_shared_folder_must_be_given_again(
    example_task, tmp_path, namespaces
):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/word").write_text("hello")
    (script := tmp_path / "solve.py").write_text(
        "import sys; print(open(sys.argv[1] + '/word').read())"
    )
    sandbox, command = (
        Sandbox(share=[tmp_path / "data"]),
        [sys.executable, script, tmp_path / "data"],
    )
    degenbench.run(example_task, out=tmp_path / "old", command=command, sandbox=sandbox)
    script.unlink()
    with pytest.raises(UsageError, match="had --share for data"):
        degenbench.replay(tmp_path / "old", task=example_task, out=tmp_path / "new")
    again = degenbench.replay(
        tmp_path / "old", task=example_task, out=tmp_path / "new", sandbox=sandbox
    )
    assert (bool(again), again.difference.second.steps[0].output) == (True, "hello\n[exit code 0]")
    assert again.difference.parting is None


def test_a_stored_command_brings_in_no_file_of_this_machine(attempt, example_task, tmp_path):
    old, secret = attempt("old", "true"), tmp_path / "secret"
    secret.write_text("echo the secret")
    head, line = map(json.loads, (old / "commands.jsonl").read_text().splitlines())
    for argv in (["sh", str(secret)], [str(secret)]):
        secret.chmod(0o755)
        (old / "commands.jsonl").write_text(
            f"{json.dumps(head)}\n{json.dumps(line | {'argv': argv})}\n"
        )
        again = degenbench.replay(old, task=example_task, out=tmp_path / "new", force=True)
        assert "the secret" not in again.model_dump_json()


def test_a_command_that_ran_out_of_time_does_so_again(example_task, tmp_path, namespaces):
    sandbox = Sandbox(seconds=0.5)
    degenbench.run(example_task, out=tmp_path / "old", command=["sleep", "600"], sandbox=sandbox)
    again = degenbench.replay(tmp_path / "old", task=example_task, out=tmp_path / "new")
    assert (bool(again), again.record.stop, again.difference.parting) == (True, "budget", None)


def test_wrong_replays_are_refused(example_task, run_copy, tmp_path):
    other = degenbench.generate("nntp", seed=1, out=tmp_path / "other")
    code, said = cli_json("replay", run_copy, "--task", other.path, "--out", tmp_path / "new")
    assert (code, example_task.id in said["error"]) == (2, True)
    for out in (run_copy, run_copy / "inside", run_copy.parent):
        with pytest.raises(UsageError, match="choose another folder"):
            degenbench.replay(run_copy, task=example_task, out=out, force=True)
    files = {"submission": run_copy / "submission", "observed": run_copy / "observed"}
    degenbench.record(example_task, out=tmp_path / "recorded", **files)
    with pytest.raises(UsageError, match="has no commands"):
        degenbench.replay(tmp_path / "recorded", task=example_task, out=tmp_path / "new")
    assert not (tmp_path / "new").exists()
