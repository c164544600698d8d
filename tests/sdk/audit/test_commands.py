import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import degenbench
from degenbench._proving.audit.checker import Reply
from degenbench._proving.audit.trials import changes, sample
from support.machine import ROOT, cli

EXAMPLE = ROOT / "examples/audit"
KINDS = ("false_accepts", "false_rejects", "crashes")

pytestmark = pytest.mark.usefixtures("namespaces")


def found(result, kind):
    return {(each.path, each.trial) for each in getattr(result, kind)}


def answer_with(tmp_path, files):
    for name, data in files.items():
        (path := tmp_path / "answer" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return tmp_path / "answer"


def audit_shell(tmp_path, script, **options):
    answer = answer_with(tmp_path, {"blob": b"\0\1\2\3"})
    return degenbench.audit(answer, ["sh", "-c", script], out=tmp_path / "found", **options)


def test_a_sound_checker_has_no_findings_and_nothing_is_kept():
    command = ("audit", "--answer", "answer", "--", sys.executable, "-S", "checkers.py", "sound")
    result = cli(command[0], "--json", *command[1:], cwd=EXAMPLE)
    document = json.loads(result.stdout)
    assert (result.returncode, [document[kind] for kind in KINDS]) == (0, [[], [], []])
    assert (document["folder"], document["sandbox"]) == (None, "namespaces")
    assert document["wrong_answers"] > 60


@pytest.fixture
def without_processes(monkeypatch):
    """Runs the example's checkers in this process, since each has a hundred trials."""
    code = compile((EXAMPLE / "checkers.py").read_text(), "checkers.py", "exec")

    def run(checker, work):
        monkeypatch.setenv("DEGENBENCH_OUTPUT", str(work / "output"))
        monkeypatch.setattr(sys, "argv", checker.argv)
        try:
            exec(code, {"__name__": "__main__"})
        except SystemExit as ending:
            return Reply(ending.code, None, "", "")
        except Exception as error:
            return Reply(1, None, repr(error), "")

    monkeypatch.setattr("degenbench._proving.audit.checker.Checker.run", run)


@pytest.mark.usefixtures("without_processes")
@pytest.mark.parametrize(
    ("checker", "kind", "path", "trials"),
    [
        ("empty_loop", "false_accepts", None, ["nothing"]),
        ("shape_only", "false_accepts", "flag.txt", ["dummy", "value_lengthened"]),
        ("trusts_the_report", "false_accepts", "rain.csv", ["changed_with_its_hash"]),
        ("names_only", "false_accepts", "rain.csv", ["empty", "cut_in_half", "byte_changed"]),
        ("names_only", "false_accepts", "report.json", ["all_null", "wrong_values"]),
        ("substring", "false_accepts", "flag.txt", ["every_candidate", "negated"]),
        ("blind_to_surplus", "false_accepts", "rain.csv", ["item_repeated", "trailing_bytes"]),
        ("blind_to_surplus", "false_accepts", "surplus.txt", ["extra"]),
        ("unchecked_field", "false_accepts", "report.json", ["wrong rows"]),
        ("exact_bytes", "false_rejects", "flag.txt", ["crlf", "bom", "no_final_newline"]),
        ("brittle", "crashes", "report.json", ["not_utf8", "deep", "null"]),
    ],
)
def test_each_known_fault_is_found(tmp_path, checker, kind, path, trials):
    result = degenbench.audit(EXAMPLE / "answer", ["checkers.py", checker], out=tmp_path / "found")
    assert found(result, kind) >= {(path, trial) for trial in trials}


def test_a_finding_comes_with_a_folder_and_a_command_that_repeat_it(tmp_path):
    answer_with(tmp_path, {"deep/it's here.txt": b"flag{ab12}\n"})
    (tmp_path / "pattern").write_text("flag{.*}\n")
    (tmp_path / "check.sh").write_text('grep -qf pattern "$DEGENBENCH_OUTPUT"/deep/*.txt\n')
    tmp_path.chmod(0o700)
    arguments = ("audit", "--answer", "answer", "--out", "found", "--", "sh", "check.sh")
    result = cli(*arguments, cwd=tmp_path)
    assert (result.returncode, "dummy" in result.stdout) == (1, True)
    document = json.loads((tmp_path / "found/audit.json").read_text())
    (dummy,) = (each for each in document["false_accepts"] if each["trial"] == "dummy")
    assert Path(dummy["folder"], dummy["path"]).read_text() == "flag{bc23}\n"
    assert subprocess.run(dummy["command"], shell=True, cwd=tmp_path).returncode == 0
    assert "--force" in cli(*arguments, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("file", "spelling"), [("reward.txt", "$r"), ("reward.json", '{\\"reward\\": $r, \\"n\\": 0}')]
)
def test_a_harbor_reward_file_goes_before_the_exit_status(tmp_path, file, spelling):
    script = f"""cd "$DEGENBENCH_OUTPUT"; test -e blob || exit 0
        r=0.5; test $(wc -c < blob) = 4 && r=1; echo "{spelling}" > /logs/verifier/{file}"""
    result = audit_shell(tmp_path, script)
    accepted = {trial for _, trial in found(result, "false_accepts")}
    assert accepted == {"extra", "null", "byte_changed", "last_byte_changed"}
    assert found(result, "crashes") == {(None, "nothing"), ("blob", "missing")}


def test_a_hang_and_a_signal_are_crashes(tmp_path):
    script = """cd "$DEGENBENCH_OUTPUT"; test -p blob && sleep 600; test -s blob || kill -SEGV $$
        test "$(head -c 9 blob | od -An -tx1)" = " 00 01 02 03" """
    result = audit_shell(tmp_path, script, odd_files=True, sandbox=degenbench.Sandbox(seconds=5))
    details = {each.trial: each.detail for each in result.crashes}
    assert (details["empty"], details["fifo"]) == (
        "killed by signal 11",
        "stopped at the limit on seconds",
    )


def test_the_checker_can_change_nothing_outside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(degenbench.UsageError, match=r"does not accept the right.*Read-only"):
        audit_shell(tmp_path, "rm answer/blob")
    assert (os.listdir(tmp_path), os.listdir(tmp_path / "answer")) == (["answer"], ["blob"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--answer", "absent", "--", "true"], "absent"),
        (["--answer", "empty", "--", "true"], "holds no file"),
        (["--answer", "answer", "--", "no-such-checker"], "no such executable"),
        (["--answer", "answer", "--out", "answer/found", "--", "true"], "must lie outside"),
        (["--answer", "answer", "--out", ".", "--force", "--", "true"], "would delete"),
    ],
)
def test_a_wrong_call_names_its_cause(tmp_path, arguments, message):
    answer_with(tmp_path, {"a": b"1"})
    (tmp_path / "empty").mkdir()
    result = cli("audit", *arguments, cwd=tmp_path)
    assert (result.returncode, message in result.stderr) == (2, True)


def test_our_own_checkers_can_be_audited(tmp_path):
    answer = answer_with(tmp_path, {"a.bin": b"\0data"})
    (tmp_path / "sums").write_bytes(subprocess.check_output(["sha256sum", "a.bin"], cwd=answer))
    script = 'degenbench archive check "$DEGENBENCH_OUTPUT" sums'
    result = cli("audit", "--answer", "answer", "--", "sh", "-c", script, cwd=tmp_path)
    assert (result.returncode, "0 false accepts" in result.stdout) == (0, True)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.json", b'{"a": [1, 2.5, "x", null, true, {}], "b": "\\ud800"}'),
        ("a.json", b"[]"),
        ("a.json", b"[" * 5000 + b"]" * 5000),
        ("a.jsonl", b'{"n": 1}\r\n{"n": 2}\r\n'),
        ("a.csv", "\ufeffa;b\r\n1;größe\r\n\r\n".encode()),
        ("a.csv", b"a,b\n1\n"),
        ("a.txt", "水位 42\n".encode("utf-16")),
        ("a.txt", "水位\n".encode()),
        ("a.txt", b"0"),
        ("a.txt", b"\n"),
        ("a.txt", b""),
        ("a.bin", b"\xff"),
    ],
)
def test_every_change_to_a_file_applies_and_changes_it(tmp_path, name, data):
    answer = answer_with(tmp_path, {name: data})
    own = [each for each in changes(answer, [name], odd_files=False) if each.path == name]
    assert own
    for change in own:
        (copy := tmp_path / name).write_bytes(data)
        change.apply(copy)
        assert not copy.exists() or change.is_harmless or copy.read_bytes() != data, change.name


def test_of_many_files_each_kind_is_sampled():
    chosen = sample([*(f"{n:04}.eml" for n in range(1000)), "0500.json"])
    assert (len(chosen), "0500.json" in chosen) == (12, True)
