import shlex
from xml.etree import ElementTree

import pytest

import degenbench
from support.machine import cli, cli_json, register


def test_a_sound_third_party_kit_is_valid(third_party):
    code, result = cli_json("validate", "sound", "--seeds", "0:3", env=third_party)
    assert (code, result["ok"], result["tasks"]) == (0, True, 3)
    rows = {row["trial"]: row for row in result["matrix"]}
    assert rows["oracle"]["passed"] == 3
    assert rows["two_more"]["failed_checks"] == rows["another_seed"]["failed_checks"] == {"sum": 3}


@pytest.mark.parametrize(
    ("family", "kind", "trial", "detail", "aspect"),
    [
        ("lax", "false_accept", "two_more", "every check passed", "traps_bite"),
        ("gullible", "false_accept", "sum.json:nan_text sum", "every check passed", "traps_bite"),
        ("parrot", "false_accept", "sum.json:example_1", "every check passed", "traps_bite"),
        ("hedgeable", "false_accept", "sum.json:hedged_last [].sum", "every check", "traps_bite"),
        ("strict", "false_reject", "sum.json:compact", "the sum is wrong", "right_answers_pass"),
        ("leaky", "leak", None, "the sum shows in public/hint.json", "no_leaks"),
        ("telltale", "leak", "two_more", "the sum shows in the feedback", "no_leaks"),
        ("brittle", "error", "sum.json:null", "TypeError", "runs"),
        ("moody", "unstable", "oracle", "then", "runs"),
        ("idle", "untripped", None, "no wrong answer fails the check idle", "traps_bite"),
        ("samey", "same_task", None, "seed 0 gives the very same files", "seeds_differ"),
    ],
)
def test_a_faulty_kit_exits_1(third_party, family, kind, trial, detail, aspect):
    code, result = cli_json("validate", family, "--seeds", "0:2", env=third_party)
    assert (code, result["ok"]) == (1, False)
    assert {problem["kind"] for problem in result["problems"]} == {kind}
    assert any(p["trial"] == trial and detail in p["detail"] for p in result["problems"])
    assert [each["aspect"] for each in result["answers"] if each["holds"] is False] == [aspect]


@pytest.mark.parametrize("family", ["lax", "idle", "samey"])
def test_a_problem_comes_with_the_command_that_reproduces_it(third_party, tmp_path, family):
    (tmp_path / "my variant.toml").write_text("count = 4")
    (tmp_path / "key").write_text("k" * 32)
    options = ("--variant", "my variant.toml", "--set", "count=[6, 7]", "--key", "key")
    there = {"env": third_party, "cwd": tmp_path}
    problem = cli_json("validate", family, "--seeds", "4:7", *options, **there)[1]["problems"][-1]
    _, *arguments = shlex.split(problem["command"])
    assert set(options) <= set(arguments)
    assert problem in cli_json(*arguments, **there)[1]["problems"]


def test_junit_has_a_case_for_each_question_and_replaces_only_its_own_file(third_party, tmp_path):
    def junit(family):
        result = cli("validate", family, "--seeds", "0:2", "--junit", file, env=third_party)
        root = ElementTree.parse(file).getroot()
        return result.returncode, [root.get(name) for name in ("tests", "failures", "errors")], root

    file = tmp_path / "junit.xml"
    assert junit("sound")[:2] == (0, ["6", "0", "0"])
    assert junit("unequipped")[:2] == (3, ["6", "0", "1"])
    code, counts, root = junit("lax")
    assert (code, counts) == (1, ["6", "1", "0"])
    assert "validate lax --seeds 1" in root.find(".//testcase[@name='traps_bite']/failure").text
    file.write_text("<mine/>")
    assert junit("sound")[:2] == (2, [None] * 3)


def test_the_text_has_the_matrix_and_the_counts(third_party):
    text = cli("validate", "lax", "--seeds", "0:2", env=third_party).stdout
    assert ["two_more", "wrong", "2/2", "."] in map(str.split, text.splitlines())
    assert text.endswith("2 false accepts, 0 false rejects\n")


def test_unavailable_is_never_called_valid(third_party):
    code, result = cli_json("validate", "unequipped", "--seeds", "0", env=third_party)
    assert (code, result["ok"]) == (3, False)
    assert "sudo apt-get install abacus" in result["problems"][0]["detail"]


def test_a_stored_task_is_validated_as_it_is(example_task):
    assert degenbench.validate(example_task).ok
    with pytest.raises(degenbench.UsageError, match="as it is"):
        degenbench.validate(example_task, seeds=[1])


def test_no_seeds_prove_nothing():
    with pytest.raises(degenbench.UsageError, match="B is excluded"):
        degenbench.validate("nntp", seeds=range(5, 5))


def test_too_many_seeds_are_refused():
    with pytest.raises(degenbench.UsageError, match="100,000 seeds"):
        degenbench.validate("nntp", seeds=range(100_001), preset="never reached")


def test_families_may_be_listed_with_commas(third_party):
    _, result = cli_json("validate", "sound,lax", "--seeds", "0", env=third_party)
    assert {row["family"] for row in result["matrix"]} == {"sound", "lax"}
    assert "did you mean 'lax'" in cli("validate", "sound,lux", env=third_party).stderr


def test_a_clashing_name_is_an_error(tmp_path):
    register(tmp_path, "rival", {"degenbench.kits": {"nntp": "rival:KIT"}})
    result = cli("families", env={"PYTHONPATH": str(tmp_path)})
    assert result.returncode == 4
    assert "'nntp' twice" in result.stderr
