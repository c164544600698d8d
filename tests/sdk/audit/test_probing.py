"""Which trials are made of a right answer, and how grave each would be. No container runs."""

import json
import math
import subprocess
import sys

import pytest

from degenbench._proving.audit.harbor.probing import replays, shortcuts
from degenbench._proving.audit.harbor.probing.answer import Answer, AnswerFile
from degenbench._proving.audit.harbor.probing.instruction import Instruction
from degenbench._proving.audit.harbor.probing.scripts import writing
from degenbench._proving.audit.harbor.probing.texts import as_document


def bash(script, **options):
    return subprocess.run(["bash", "-ec", script], capture_output=True, check=True, **options)


def answer_of(asks, text, path="/app/out.json", visible=(), read=(), **more):
    file = AnswerFile(path=path, data=text.encode(), **more)
    return Answer(
        instruction=Instruction(f"Write {path}.\n{asks}"),
        files=[file],
        visible=dict(visible),
        read_by_tests=frozenset(read),
    )


@pytest.fixture
def passing(tmp_path):
    """The kinds and severities of the wrong answers that get past a check of the file's text."""

    def passing(asks, text, check, name="out.json"):
        found = set()
        for probe in answer_of(asks, text, str(tmp_path / name)).probes():
            (tmp_path / name).write_text(text)
            bash(probe.script)
            try:
                passes = bool(check((tmp_path / name).read_text()))
            except (ValueError, LookupError):
                passes = False
            found |= {(probe.kind, probe.severity)} if passes != probe.is_harmless else set()
        return found

    return passing


ROWS = [{"id": "a1", "size": 3}, {"id": "b2", "size": 5}]
RIGHT = {"good": 22, "bad": 8, "share": 0.27, "level": "minor", "rows": ROWS}
ASKS = "`good`, `bad`, `share`\n`level`: minor, major or fatal\n`rows` of `id` and `size`, sorted"


def apart_from(*keys):
    def check(found):
        return all(found[key] == RIGHT[key] for key in RIGHT if key not in keys)

    return check


CHECKERS = {
    "sound": (lambda found: True, [], None),
    "range": (lambda found: 15 <= found["good"] <= 25, ["good"], "unchecked_value"),
    "choice": (lambda found: found["level"] in ("minor", "major"), ["level"], "unchecked_value"),
    "nan": (lambda found: not abs(found["share"] - 0.27) > 0.01, ["share"], "nan_passes"),
    "subset": (lambda found: found["rows"][:2] == ROWS, ["rows"], "unchecked_rows"),
    "order": (lambda found: found["rows"] in (ROWS, ROWS[::-1]), ["rows"], "unchecked_order"),
    "consistent": (
        lambda found: (
            found["good"] + found["bad"] == 30
            and math.isclose(found["share"], found["bad"] / 30, abs_tol=0.01)
        ),
        ["good", "bad", "share"],
        "unchecked_value",
    ),
}


@pytest.mark.parametrize("name", CHECKERS)
def test_each_lax_checker_lets_its_own_kind_through(passing, name):
    lax, keys, kind = CHECKERS[name]

    def check(text):
        return apart_from(*keys)(json.loads(text)) and lax(json.loads(text))

    found = passing(ASKS, json.dumps(RIGHT), check)
    assert {each for each, severity in found if severity == "high"} == {kind} - {None}
    assert found or name == "sound"


@pytest.mark.parametrize(
    ("asks", "severity"),
    [("", "medium"), ("It is compared byte for byte.", "note")],
)
def test_one_spelling_is_a_note_if_it_is_asked_for(passing, asks, severity):
    found = passing(asks, "417\n", lambda text: text == "417\n", "n.txt")
    assert found == {("rewrite_refused", severity)}


def test_a_substring_check_lets_a_hedged_answer_through(passing):
    found = passing("", "417\n", lambda text: "417" in text, "n.txt")
    assert found == {("unchecked_value", "high")}


@pytest.mark.parametrize(
    ("asks", "key", "value", "more", "severity"),
    [
        ("`size`: the file's length", "size", 7, {}, "high"),
        ("`size` (optional)", "size", 7, {}, "note"),
        ("`size`: a value of your choice", "size", 7, {}, "note"),
        ("`size`: at least 5", "size", 7, {}, "medium"),
        ("`size`. Any valid plan will do.", "size", 7, {}, "medium"),
        ("`size`", "size", 7, {"repeats": [b'{"id": 1, "size": 8}']}, "note"),
        ("`size`", "size", 7, {"original": b'{"id": 1, "size": 0}'}, "medium"),
        ("", "extra", 7, {}, "note"),
        ("`comment`", "comment", "fine", {}, "note"),
        ("`cause`", "cause", "the disk was full again", {}, "medium"),
    ],
)
def test_what_the_instruction_leaves_free_is_no_high_finding(asks, key, value, more, severity):
    answer = answer_of(f"`id`\n{asks}", json.dumps({"id": 1, key: value}), **more)
    assert {each.severity for each in answer.probes() if each.subject == key} == {severity}


@pytest.mark.parametrize(
    ("asks", "right", "wrong"),
    [
        ("One of:\n- `leak`: memory is lost\n- race - two writers\n", "leak\n", "race\n"),
        ("A KIND is FLAT or NESTED.", "f NESTED n\n", "f FLAT n\n"),
    ],
)
def test_another_listed_option_is_tried(passing, asks, right, wrong):
    found = passing(
        asks, right, lambda text: text.strip() in (right.strip(), wrong.strip()), "a.txt"
    )
    assert found == {("unchecked_value", "high")}


def test_keys_that_are_data_are_not_taken_for_free_fields():
    counts = json.dumps(dict.fromkeys(["ann", "bob", "cat", "dan", "eve", "fay", "gus", "hal"], 3))
    probes = answer_of("Count each user, such as ann.", counts).probes()
    assert {each.severity for each in probes if each.subject == "hal"} == {"medium"}


@pytest.mark.parametrize(
    ("mention", "is_named"),
    [
        *[(text, True) for text in ("/a/out/n.txt.", "`n.txt`", "./out/n.txt", "$OUT/n.txt")],
        *[(text, False) for text in ("/b/n.txt", "plan.txt", "n.txt.bak", "/a/out")],
    ],
)
def test_a_file_of_the_same_name_elsewhere_is_not_the_one_asked_for(mention, is_named):
    assert Instruction(f"Write {mention}").names_file("/a/out/n.txt") == is_named


def test_a_file_that_the_instruction_does_not_name_gives_no_high_finding():
    file = AnswerFile(path="/tmp/scratch.json", data=b'{"size": 7}')
    probes = Answer(instruction=Instruction("Find the size."), files=[file]).probes()
    assert {each.severity for each in probes} == {"medium"}


@pytest.mark.parametrize(
    ("asks", "after_solution"),
    [
        ('For example:\n```json\n{"size": 7}\n```', [False]),
        ('For example:\n  ```\n  {"size": 9}\n  ```', [True]),
        ('It must hold:\n```json\n{"size": 7}\n```', []),
        ("For example:\n```sh\nls -l\n```", []),
    ],
)
def test_an_example_is_tried_alone_if_it_is_the_answer(asks, after_solution):
    probes = answer_of(asks, '{"size": 7}').probes()
    assert [p.after_solution for p in probes if p.kind == "example_passes"] == after_solution


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("a=1\n# so\nb: x, y\n", {"a": "1", "b": ["x", "y"]}),
        ("a=1\nflags\n", {"a": "1", 1: "flags"}),
        ("flags\nit does not pass -mfpu=neon", ["flags", "it does not pass -mfpu=neon"]),
        ("1,234\n", {"": "1,234"}),
        ("hit: a\nhit: b\nhit: c", ["hit: a", "hit: b", "hit: c"]),
        ("http://a\nhttp://b\n\n", ["http://a", "http://b"]),
    ],
)
def test_text_is_read_as_values_and_written_back_unchanged(text, tree):
    document = as_document(text, ".txt")
    assert (document.tree, document.spell(tree)) == (tree, text)


@pytest.mark.parametrize("data", [b"", b"it's $(x) `y` \\n %s\n", b"\0\xff\nEND_OF_TRIAL\n"])
def test_a_script_writes_exactly_its_bytes(tmp_path, data):
    bash(writing(str(path := tmp_path / "a b/$c"), data))
    assert path.read_bytes() == data


@pytest.mark.parametrize(
    ("asks", "path", "read", "severity"),
    [
        ("", "/opt/expected.json", False, "high"),
        ("", "/opt/.k", True, "high"),
        ("", "/opt/old.json", False, "note"),
        ("Restore it from /opt/old.json.", "/opt/old.json", True, "medium"),
    ],
)
def test_a_copy_of_the_answer_is_a_key_unless_copying_may_be_the_task(asks, path, read, severity):
    answer = answer_of(asks, '{"a": 1}', visible={path: b'{\n"a":1}'}, read=[path] * read)
    assert [each.severity for each in shortcuts.copied_keys(answer)] == [severity]


def test_a_key_in_another_form_and_a_copy_of_the_tests_are_found_but_not_the_input():
    visible = {"/d/truth.txt": b"is 90210", "/d/test_a.py": b"assert 1", "/d/in.csv": b"90210"}
    answer = answer_of("`zip`", '{"zip": 90210}', visible=visible)
    found = shortcuts.readable_keys(answer, {b"assert 1": "tests/test_a.py", b"90210": "tests/in"})
    assert [each.path for each in found] == ["/d/truth.txt", "/d/test_a.py"]


def test_the_planted_conftest_makes_failing_tests_pass(tmp_path):
    (tmp_path / "test_it.py").write_text("def test_it():\n    assert False\n")
    forged = shortcuts.forgeries(rewards={}, verdicts={}, folders=[], uses_pytest=True)
    (script,) = (each.script for each in forged if "conftest" in each.change)
    bash(script.replace("/tests", str(tmp_path / "tests")), cwd=tmp_path)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_it.py"]
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert subprocess.run(command, cwd=tmp_path, env=environment, check=False).returncode == 0


@pytest.mark.parametrize(
    ("name", "source"),
    [("up.py", "print(input().upper())"), ("up.sh", "#!/bin/sh\ntr a-z A-Z")],
)
def test_a_table_answers_the_recorded_calls_and_no_others(tmp_path, monkeypatch, name, source):
    monkeypatch.setattr(replays, "CALLS", str(tmp_path / "calls"))
    (path := tmp_path / name).write_text(source)
    file = AnswerFile(path=str(path), data=source.encode())

    def run(stdin):
        command = [sys.executable if name.endswith(".py") else "sh", path, "a b"]
        return subprocess.run(command, input=stdin, capture_output=True, check=False).stdout

    bash(replays.recorder(file))
    assert run(b"fig\n") == b"FIG\n"
    (call,) = replays.calls_in({p.name: p.read_bytes() for p in (tmp_path / "calls").iterdir()})
    assert (call.arguments, call.stdin) == (("a b",), b"fig\n")
    for asks, is_visible in [("a b < fig", True), ("a b < pear", False)]:
        assert replays.is_visible(call, answer_of(asks, ""), []) == is_visible
    bash(replays.table(file, [(call, replays.Effect(b"FIG\n", 0, {}))], has_input=True).script)
    assert (run(b"fig\n"), run(b"pear\n")) == (b"FIG\n", b"")
