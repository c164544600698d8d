"""All around the audit of one task: finding tasks, resuming, accepting, and the reports."""

import json
from xml.etree import ElementTree

import pytest

import degenbench
from degenbench._cli.audit import audit as command
from degenbench._proving.audit.harbor import sweep
from degenbench._proving.audit.harbor.findings import findings_of, read_trial
from degenbench._proving.audit.harbor.inquiry import Shown
from degenbench._proving.audit.harbor.one_task import Auditor
from degenbench._proving.audit.harbor.probing.probe import Probe
from degenbench._proving.audit.harbor.result import TaskAudit
from degenbench._proving.audit.harbor.running.engine import Engine
from degenbench._proving.audit.harbor.running.task import read_task
from support.harbor_tasks import write_task
from support.machine import cli_json


def shown(kind, severity, path="/app/out.json"):
    probe = Probe(kind=kind, severity=severity, change="<b>\x1b", script="true\n", path=path)
    return Shown(probe, "reward 1")


@pytest.fixture
def calls(monkeypatch, tmp_path):
    """In place of containers, a task's name says what is found in it."""
    names = []

    def audit(auditor, name, folder, out):
        names.append(name)
        if name == "broken":
            return TaskAudit(name=name, folder=str(folder), status="unavailable", reason="no build")
        trials = [shown("nan_passes", name)] if name in ("high", "medium") else []
        findings = tuple(findings_of(trials, read_task(folder).steps[0], out, ["audit"]))
        return TaskAudit(name=name, folder=str(folder), status="audited", findings=findings)

    monkeypatch.setattr(Auditor, "audit", audit)
    monkeypatch.setattr(sweep, "find_engine", lambda name: Engine("podman"))
    monkeypatch.chdir(tmp_path)
    for name in ("broken", "clean", "high", "medium"):
        write_task(tmp_path / "set" / name, asks="Write /app/out.json.")
    return names


@pytest.mark.parametrize(
    ("tasks", "fail_on", "code"),
    [
        ("clean medium", "high", 0),
        ("medium", "medium", 1),
        ("high broken", "high", 1),
        ("high", "never", 0),
        ("clean broken", "never", 3),
    ],
)
def test_the_exit_code(calls, tasks, fail_on, code):
    targets = [f"set/{name}" for name in tasks.split()]
    assert command(targets, fail_on=fail_on, out="out").exit_code == code


def test_a_second_run_audits_only_what_changed_or_was_unavailable(calls, tmp_path):
    first = degenbench.audit_tasks("set", out="out", jobs=2)
    assert first.headline() == "3 of 4 tasks audited, 1 unavailable; 1 with a high finding"
    (tmp_path / "set/clean/tests/test.sh").write_text("other")
    del calls[:]
    assert degenbench.audit_tasks("set", out="out").tasks[2] == first.tasks[2]
    assert calls == ["broken", "clean"]
    for options in ({"force": True}, {"base_image": "another"}):
        del calls[:]
        degenbench.audit_tasks("set", out="out", **options)
        assert len(calls) == 4


def test_accepted_findings_are_shown_but_do_not_fail(calls, tmp_path):
    (tmp_path / "known.toml").write_text("""accepted = [
        { task = "h*", kind = "nan_passes", path = "/app/*", reason = "being mended" },
        { task = "broken", kind = "unavailable", reason = "needs a licence" },
        { task = "clean", kind = "tampering", reason = "old" },
        { task = "elsewhere", kind = "tampering", reason = "not in this run" },
    ]""")
    result = degenbench.audit_tasks("set", out="out", accepted="known.toml")
    assert (result.ok, result.unused_acceptances) == (True, ("tampering in clean",))
    assert [f.accepted for task in result.tasks for f in task.findings] == ["being mended", None]
    assert not degenbench.audit_tasks("set", out="out")


def test_the_reports_keep_unavailable_apart_from_clean(calls, tmp_path):
    for _ in range(2):
        degenbench.audit_tasks("set", out="out", junit="audit.xml")
    root = ElementTree.parse(tmp_path / "audit.xml").getroot()
    cases = {case.get("name"): [part.tag for part in case] for case in root.iter("testcase")}
    assert cases == {
        "broken": ["error"],
        "clean": [],
        "high": ["failure"],
        "medium": ["system-out"],
    }
    page = (tmp_path / "out/index.html").read_text()
    assert ("Unavailable: no build" in page, "&lt;b&gt;" in page, "<b>" in page) == (1, 1, 0)
    assert json.loads((tmp_path / "out/audit.json").read_text())["audited"] == 3


def test_tasks_of_one_name_are_told_apart(calls, tmp_path):
    write_task(tmp_path / "set/more/clean")
    names = [task.name for task in degenbench.audit_tasks(["set", "set/high"], out="out").tasks]
    assert names == ["broken", "clean", "high", "medium", "more/clean"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "set"}, "something other than an audit"),
        ({"out": "set/high/out"}, "must lie outside"),
        ({"fail_on": "hihg"}, "did you mean 'high'"),
        ({"answer": "absent"}, "does not exist"),
        ({"junit": "set/high/task.toml"}, "exists"),
        ({"budget": 0}, "above 0"),
        ({"accepted": "set/high/task.toml"}, "environment: Extra inputs"),
        ({"tasks": "set/high/tests"}, "holds no Harbor task"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(calls, options, message):
    with pytest.raises(degenbench.UsageError, match=message):
        degenbench.audit_tasks(**{"tasks": "set", "out": "out", **options})
    assert calls == []


def test_an_option_of_the_other_form_is_refused(calls):
    with pytest.raises(degenbench.UsageError, match="--odd-files is for a checker's command"):
        command(["set"], odd_files=True)
    with pytest.raises(degenbench.UsageError, match="--base-image is for Harbor tasks"):
        command(["python3"], answer="set", base_image="image")


def test_without_an_engine_nothing_is_called_clean(tmp_path):
    code, document = cli_json("audit", write_task(tmp_path), env={"PATH": str(tmp_path)})
    assert (code, "needs Docker or podman" in document["error"]) == (3, True)


def test_trials_of_one_cause_are_one_finding(tmp_path):
    task = write_task(tmp_path / "task", asks="Write /app/out.json, and restore /app/tree.")
    trials = [
        shown("unchecked_rows", "medium"),
        shown("unchecked_value", "high"),
        shown("unchecked_value", "note"),
        *(shown("unchecked_file", "medium", f"/app/tree/{name}/x.bin") for name in "ab"),
    ]
    found = list(findings_of(trials, read_task(task).steps[0], tmp_path, ["audit"]))
    assert [(each.kind, each.severity, each.path, len(each.evidence)) for each in found] == [
        ("unchecked_value", "high", "/app/out.json", 2),
        ("left_free", "note", "/app/out.json", 1),
        ("unchecked_file", "medium", "/app/tree", 2),
    ]
    trial = read_trial(tmp_path / found[0].command.split()[-1])
    assert (trial.after_solution, trial.step, trial.script[-5:]) == (True, None, "true\n")
