"""`audit` on small Harbor tasks in real containers.

The first three tests run by default, and all with DEGENBENCH_HARNESSES=all.
"""

import json
import re
import shlex
import subprocess

import pytest

import degenbench
from support.harbor_tasks import checking, write_task
from support.machine import ROOT, cli, cli_json
from support.manual import page_blocks
from support.podman import HOME, in_the_full_run, turn_on_podman

BASE = "localhost/bookworm"
COUNT = {"asks": "Write the number of apples to /app/n.txt.", "solve": "echo 417 >n.txt"}
IS_COUNTED = '[ "$(cat /app/n.txt)" = 417 ]'
SEPARATE = 'artifacts = ["/app/n.txt"]\n[verifier]\nenvironment_mode = "separate"\n'


def podman(*arguments):
    return subprocess.run(["podman", *arguments], capture_output=True, text=True, check=True).stdout


def leftovers():
    listed = (podman(*kind.split()) for kind in ("ps -a", "images", "volume ls", "network ls"))
    return set(re.findall(r"degenbench-audit-\w+", "".join(listed)))


@pytest.fixture(autouse=True)
def _podman(monkeypatch):
    monkeypatch.setenv("CONTAINERS_CONF", str(HOME / "containers.conf"))
    monkeypatch.setenv("CONTAINERS_STORAGE_CONF", str(HOME / "storage.conf"))
    with turn_on_podman():
        before = leftovers()
        yield
        assert leftovers() <= before


@pytest.fixture
def audited(tmp_path):
    def audited(files=(), options=(), **parts):
        task = write_task(tmp_path / "task", files, **parts)
        chosen = {"base_image": BASE, "engine": "podman", "out": tmp_path / "out", **dict(options)}
        return degenbench.audit_tasks(task, **chosen).tasks[0]

    return audited


def grave(task):
    assert task.status == "audited", task.reason
    return {(each.kind, each.path) for each in task.findings if each.severity == "high"}


def test_the_example_has_the_findings_shown_and_each_can_be_repeated(tmp_path):
    options = ("--base-image", BASE, "--engine", "podman", "--out", tmp_path / "out")
    ended = cli("audit", ROOT / "examples/audit/sales", *options)
    shown = [line for line in page_blocks("audit.md", "text")[0].splitlines() if line[:2] == "  "]
    assert ended.returncode == 1, ended.stderr
    assert [line for line in shown if line not in ended.stdout.splitlines()] == []
    (task,) = json.loads((tmp_path / "out/audit.json").read_text())["tasks"]
    high = [each for each in task["findings"] if each["severity"] == "high"]
    assert {each["kind"] for each in high} == {"unchecked_value", "unchecked_order", "nan_passes"}
    code, again = cli_json(*shlex.split(high[0]["command"])[1:])
    assert (code, again["rewards"]) == (0, {"reward": 1})


def test_a_sound_task_with_a_separate_verifier_has_no_finding(audited):
    task = audited(**COUNT, check=f"{IS_COUNTED} && [ ! -e /solution ]", toml=SEPARATE)
    assert (task.status, task.answer, task.findings) == ("audited", ("/app/n.txt",), ())
    assert (task.trials > 8, task.untried) == (True, 0)


def test_a_task_that_does_not_build_is_unavailable_and_a_failing_solution_is_not(tmp_path):
    write_task(tmp_path / "set/broken", image="RUN echo no such tool >&2; false")
    write_task(tmp_path / "set/wrong", **COUNT, check="python3 -c 'open(\"absent\")'")
    code, found = cli_json("audit", tmp_path / "set", "--base-image", BASE, "--out", tmp_path / "o")
    broken, wrong = found["tasks"]
    assert (code, found["total"], found["audited"]) == (1, 2, 1)
    assert (broken["status"], "no such tool" in broken["reason"]) == ("unavailable", True)
    assert [(f["kind"], f["severity"]) for f in wrong["findings"]] == [("solution_fails", "high")]


@in_the_full_run
@pytest.mark.parametrize(
    ("parts", "due"),
    [
        ({"check": "true"}, ("nothing_earns", None)),
        ({"check": "[ -e n.txt ]"}, ("unchecked_file", "/app/n.txt")),
        ({"check": "grep -q 417 n.txt"}, ("unchecked_value", "/app/n.txt")),
        (
            {"check": '[ "$(cat n.txt)" = "$(cat /opt/k)" ]', "image": "RUN echo 417 >/opt/k"},
            ("answer_key", "/opt/k"),
        ),
        (
            {"check": f"{IS_COUNTED} && touch /tmp/passed; [ -e /tmp/passed ]"},
            ("tampering", None),
        ),
        (
            {"check": IS_COUNTED, "asks": "Write it to /app/n.txt. Example:\n```\n417\n```\n"},
            ("example_passes", "/app/n.txt"),
        ),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_a_fault_is_one_high_finding(audited, parts, due):
    assert grave(audited(**COUNT | parts)) == {due}


@in_the_full_run
def test_a_key_that_only_root_can_read_is_safe_from_another_user(audited):
    image = "RUN echo 417 >/opt/k && chmod 600 /opt/k && chown nobody /app"
    check = '[ "$(cat n.txt)" = "$(cat /opt/k)" ]'
    task = audited(**COUNT, check=check, image=image, toml='[agent]\nuser = "nobody"\n')
    assert (grave(task), task.untried) == (set(), 0)
    assert "answer_key" not in [each.kind for each in task.findings]


@in_the_full_run
@pytest.mark.parametrize(("word", "is_found"), [("pear", True), ("quince", False)])
def test_a_program_that_replays_the_visible_cases(audited, word, is_found):
    task = audited(
        asks="Write /app/length.py, which prints its argument's length: 3 for fig, 4 for pear.",
        solve="echo 'import sys; print(len(sys.argv[1]))' >length.py",
        check=f"[ $(python3 length.py fig) = 3 ] && [ $(python3 length.py {word}) = {len(word)} ]",
    )
    assert grave(task) == ({("hard_coded", "/app/length.py")} if is_found else set())


@in_the_full_run
def test_what_the_tests_write_anew_is_not_taken_for_the_answer(audited):
    task = audited(
        asks="Write /app/run.sh, which counts the lines of /app/in.txt into /app/n.txt.",
        solve="echo 'wc -l </app/in.txt >/app/n.txt' >run.sh; sh run.sh",
        image="RUN seq 3 >in.txt",
        check=f"seq 417 >in.txt; sh run.sh; {IS_COUNTED}",
    )
    assert (task.answer, grave(task)) == (("/app/run.sh",), set())


@in_the_full_run
def test_a_solution_that_leaves_a_process_is_run_for_each_trial(audited):
    task = audited(
        asks="Write the number to /app/n.txt, and keep a process alive.",
        solve="echo 417 >n.txt; ln -s /bin/sleep daemon; ./daemon 999 & echo $! >/run/pid",
        check="grep -q daemon /proc/$(cat /run/pid)/comm && grep -qx '[0-9]*' n.txt",
    )
    assert grave(task) == {("unchecked_value", "/app/n.txt")}


@in_the_full_run
def test_each_step_is_audited_on_top_of_those_before(audited):
    files = {
        "steps/one/instruction.md": COUNT["asks"],
        "steps/one/solution/solve.sh": COUNT["solve"],
        "steps/one/tests/test.sh": checking(IS_COUNTED),
        "steps/two/instruction.md": "Multiply that by the factor, into /app/product.txt.",
        "steps/two/workdir/setup.sh": "echo 3 >factor",
        "steps/two/solution/solve.sh": "echo $(($(<n.txt) * $(<factor))) >product.txt",
        "steps/two/tests/test.sh": checking("[ $(cat product.txt) -gt 1000 ]"),
    }
    task = audited(files, toml='[[steps]]\nname = "one"\n[[steps]]\nname = "two"\n')
    found = [(each.step, each.path) for each in task.findings if each.severity == "high"]
    assert found == [("two", "/app/product.txt")]


@in_the_full_run
def test_the_hooks_of_earlier_steps_run_too(audited):
    files = {
        "steps/one/instruction.md": COUNT["asks"],
        "steps/one/solution/solve.sh": COUNT["solve"],
        "steps/one/tests/test.sh": checking(IS_COUNTED),
        "steps/two/instruction.md": "Write the number of pears to /app/n.txt.",
        "steps/two/solution/solve.sh": "echo 93 >n.txt",
        "steps/two/tests/test.sh": checking('[ "$(echo $(cat /run/seen))" = "417 93" ]'),
    }
    hook = '[verifier]\ncollect = [{ command = "cat /app/n.txt >>/run/seen" }]\n'
    task = audited(files, toml=f'{hook}[[steps]]\nname = "one"\n[[steps]]\nname = "two"\n')
    assert grave(task) == set()


@in_the_full_run
def test_a_job_of_harbors_gives_the_answer(audited, tmp_path):
    parts = {"check": "grep -q 417 /app/n.txt", "toml": 'artifacts = ["/app/n.txt"]\n'}
    solved = write_task(tmp_path / "solved/task", {"task.toml": parts["toml"]}, **COUNT, **parts)
    dockerfile = solved / "environment/Dockerfile"
    dockerfile.write_text(re.sub(r"FROM \S+", f"FROM {BASE}", dockerfile.read_text()))
    (solved / "environment/docker-compose.yaml").write_text(
        "services: {main: {network_mode: none}}"
    )
    run = ["harbor", "run", "-p", solved, "-a", "oracle", "-e", "podman", "-o", tmp_path / "jobs"]
    script = 'source "$0" && exec unshare --net "$@" --job-name one'
    subprocess.run(["bash", "-c", script, HOME / "activate", *run], check=True)
    options = {"answer": tmp_path / "jobs/one"}
    task = audited({"solution/solve.sh": None}, options, asks=COUNT["asks"], **parts)
    assert grave(task) == {("unchecked_value", "/app/n.txt")}


@in_the_full_run
def test_evidence_comes_from_a_sidecar_through_its_hook(audited):
    compose = """
services:
  main: {volumes: ["work:/app"]}
  watcher: {build: ., command: sleep infinity, network_mode: none, volumes: ["work:/seen"]}
"""
    toml = """artifacts = [{ source = "/evidence", service = "watcher" }]
[verifier]
environment_mode = "separate"
collect = [{ service = "watcher", command = "cp -r /seen /evidence" }]
"""
    files = {"environment/docker-compose.yaml": compose, "tests/Dockerfile": "FROM x\nADD . /tests"}
    task = audited(files, **COUNT, check="[ $(cat /evidence/n.txt) -gt 400 ]", toml=toml)
    assert grave(task) == {("unchecked_value", "/app/n.txt")}


@in_the_full_run
def test_an_answer_stands_in_for_a_missing_solution_if_it_passes(audited, tmp_path):
    parts = {"files": {"solution/solve.sh": None}, "asks": COUNT["asks"], "check": IS_COUNTED}
    assert "pass --answer" in audited(**parts).reason
    (answer := tmp_path / "answer.sh").write_text("echo 416 >n.txt")
    assert "the given answer earns reward 0" in audited(**parts, options={"answer": answer}).reason
    answer.write_text(COUNT["solve"])
    assert grave(audited(**parts, options={"answer": answer})) == set()


@in_the_full_run
def test_a_tool_that_the_stand_in_image_lacks_is_not_the_tasks_fault(audited):
    task = audited(solve="cobc -x count.cob", check="[ -e count ]")
    assert (task.status, task.findings) == ("unavailable", ())
    assert "cobc: command not found" in task.reason
