import pytest

import degenbench
from support.machine import cli, cli_json, register


def test_a_sound_third_party_kit_is_valid(third_party):
    code, result = cli_json("validate", "sound", "--seeds", "0:3", env=third_party)
    assert (code, result["ok"], result["tasks"]) == (0, True, 3)
    rows = {row["trial"]: row for row in result["matrix"]}
    assert rows["oracle"]["passed"] == 3
    assert rows["one_more"]["failed_checks"] == rows["another_seed"]["failed_checks"] == {"sum": 3}


@pytest.mark.parametrize(
    ("family", "kind", "trial", "detail"),
    [
        ("lax", "false_accept", "one_more", "every check passed"),
        ("strict", "false_reject", "sum.json:compact", "the sum is wrong"),
        ("leaky", "leak", None, "the sum shows in public/hint.json"),
        ("telltale", "leak", "one_more", "the sum shows in the feedback"),
        ("brittle", "error", "sum.json:null", "TypeError"),
        ("moody", "unstable", "oracle", "then"),
        ("idle", "untripped", None, "no wrong answer fails the check idle"),
    ],
)
def test_a_faulty_kit_exits_1(third_party, family, kind, trial, detail):
    code, result = cli_json("validate", family, "--seeds", "0:2", env=third_party)
    assert (code, result["ok"]) == (1, False)
    assert {problem["kind"] for problem in result["problems"]} == {kind}
    assert any(p["trial"] == trial and detail in p["detail"] for p in result["problems"])


def test_the_text_has_the_matrix_and_the_counts(third_party):
    text = cli("validate", "lax", "--seeds", "0:2", env=third_party).stdout
    assert ["one_more", "wrong", "2/2", "."] in map(str.split, text.splitlines())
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


def test_a_clashing_name_is_an_error(tmp_path):
    register(tmp_path, "rival", {"degenbench.kits": {"nntp": "rival:KIT"}})
    result = cli("families", env={"PYTHONPATH": str(tmp_path)})
    assert result.returncode == 4
    assert "'nntp' twice" in result.stderr
