"""Reading a Harbor task, its rewards, and an answer from elsewhere."""

import json
import subprocess

import pytest

from degenbench import Unavailable
from degenbench._proving.audit.harbor.given import given_answer
from degenbench._proving.audit.harbor.running.compose import read_services
from degenbench._proving.audit.harbor.running.images import with_base
from degenbench._proving.audit.harbor.running.task import read_task, resolved
from degenbench._proving.audit.rewards import parse_rewards
from support.harbor_tasks import write_task


@pytest.mark.parametrize(
    ("name", "text", "rewards"),
    [
        ("reward.txt", " 7.5\n", {"reward": 7.5}),
        ("reward.json", '{"reward": true, "n": 3}', {"reward": 1}),
        ("reward.json", '{"a": 1, "b": 0}', {"a": 1, "b": 0}),
        *[("reward.txt", text, None) for text in ("", "nan", "true", '{"reward": 1}')],
        *[
            ("reward.json", text, None)
            for text in ("1", '{"reward": "1"}', '{"reward": 1, "a": null}', '{"reward": 1e999}')
        ],
    ],
)
def test_rewards_are_read_by_harbors_rules(name, text, rewards):
    assert parse_rewards(name, text) == rewards


def test_only_the_first_from_is_replaced_and_its_stage_keeps_its_name():
    text = b"# FROM a\nARG V\nfrom --platform=x go:$V AS build\nFROM b\n"
    assert with_base(text, "mine") == b"# FROM a\nARG V\nfrom mine AS build\nFROM b\n"


def test_a_step_inherits_what_it_does_not_say(tmp_path):
    toml = """artifacts = ["/a"]
[verifier]
user = "judge"
environment_mode = "shared"
env = { A = "1" }
[[steps]]
name = "one"
[[steps]]
name = "two"
artifacts = [{ source = "/b", service = "db" }]
verifier = { env = { B = "2" }, environment = { docker_image = "i" } }
"""
    files = {f"steps/{name}/instruction.md": "<!-- canary -->\nDo." for name in ("one", "two")}
    files["steps/two/tests/test.sh"] = ""
    one, two = read_task(write_task(tmp_path, files, toml=toml)).steps
    assert (one.is_separate, two.is_separate, one.instruction) == (False, True, "Do.")
    assert (two.verifier.user, two.verifier.env) == ("judge", {"A": "1", "B": "2"})
    assert [each.source for each in two.artifacts] == ["/logs/artifacts", "/a", "/b"]
    assert two.tests == (tmp_path / "tests", tmp_path / "steps/two/tests")


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"task.toml": "[environment"}, "cannot read the task"),
        ({"task.toml": "[agent]\ntimeout_sec = 'long'"}, "agent.timeout_sec"),
        ({"task.toml": "[environment]\nos = 'windows'"}, "windows container"),
        ({"task.toml": "[[steps]]\nname = '../..'"}, "cannot name a step"),
        ({"tests/test.sh": None}, "no tests/test.sh"),
        ({"instruction.md": None}, "instruction.md"),
    ],
)
def test_a_task_that_cannot_run_says_why(tmp_path, files, reason):
    with pytest.raises(Unavailable, match=reason):
        read_task(write_task(tmp_path, files))


def test_a_task_gets_no_file_and_no_variable_of_ours_unasked(tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", "ours")
    assert resolved({"a": "${KEY:-none}", "b": "${B}"}, {"B": "2"}) == {"a": "none", "b": "2"}
    with pytest.raises(Unavailable, match="pass --env KEY"):
        resolved({"a": "${KEY}"}, {})
    (write_task(tmp_path / "task") / "tests/link").symlink_to(tmp_path)
    with pytest.raises(Unavailable, match="leads out of the task"):
        read_task(tmp_path / "task")


def services(tmp_path, text, privileged=False):
    task = write_task(tmp_path, {"environment/docker-compose.yaml": f"services:\n{text}"})
    return read_services(task / "environment", None, {"PORT": "5"}, privileged=privileged)


def test_services_start_after_those_that_they_depend_on(tmp_path):
    database, main = services(
        tmp_path,
        """
  main:
    depends_on: {db: {condition: service_healthy}}
    environment: [HOME, "URL=db:${PORT}/${NAME:-app}$$"]
    volumes: ["data:/data:ro", "./Dockerfile:/copy", "${HOST_VERIFIER_LOGS_PATH}:/logs/verifier"]
  db:
    image: postgres
    entrypoint: sh -c
    command: [run]
    healthcheck: {test: [CMD, is, "it up"], interval: 1m30s}
""",
    )
    assert (database.options, database.command) == (("--entrypoint=sh",), ("-c", "run"))
    assert (database.healthcheck.command, database.healthcheck.interval_sec) == ("is 'it up'", 90)
    assert (main.options, main.volumes) == (("--env=URL=db:5/app$",), (("data", "/data:ro"),))
    assert main.copies == ((tmp_path / "environment/Dockerfile", "/copy"),)


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ("{privileged: true}", "pass --privileged"),
        ("{network_mode: host}", "pass --privileged"),
        ("{volumes: ['../../beside:/x']}", "outside the task"),
        ("{build: ../..}", "outside the task"),
        ("{devices: [x]}", "does not support `devices`"),
        ("{depends_on: [main]}", "cannot read docker-compose.yaml"),
        ("[", "cannot read docker-compose.yaml"),
    ],
)
def test_a_compose_file_that_cannot_be_followed_is_refused(tmp_path, entry, reason):
    with pytest.raises(Unavailable, match=reason):
        services(tmp_path, f"  main: {entry}")


def test_privileges_can_be_granted(tmp_path):
    (main,) = services(tmp_path, "  main: {privileged: true}", privileged=True)
    assert main.options == ("--privileged",)


def test_a_job_gives_the_commands_and_artifacts_of_a_trial_that_passed(tmp_path):
    calls = [{"keystrokes": "echo a >typed\n"}, {"command": "echo b >run"}, {"command": "(("}]
    calls.append({"file_path": "written", "content": "c\n"})
    entry = {"source": str(tmp_path / "kept"), "destination": "artifacts/k", "status": "ok"}
    for name, reward in {"failed": 0, "passed": 1}.items():
        documents = {
            "result.json": {"task_name": "o/count", "verifier_result": {"rewards": {"r": reward}}},
            "agent/trajectory.json": {"steps": [{"tool_calls": [{"arguments": c} for c in calls]}]},
            "artifacts/manifest.json": [entry],
            "artifacts/k": name,
            "../result.json": {},
        }
        for path, document in documents.items():
            (file := tmp_path / "job" / name / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(document))
    assert given_answer(tmp_path / "job", tmp_path / "other", None, is_alone=False) is None
    solution = given_answer(tmp_path / "job", tmp_path / "count", None, is_alone=False)
    subprocess.run(["bash", "-c", solution.script], cwd=tmp_path, check=True)
    made = [(tmp_path / name).read_text() for name in ("typed", "run", "written", "kept")]
    assert made == ["a\n", "b\n", "c\n", '"passed"']
