from collections import Counter

import pytest

import degenbench
from support.machine import cli, cli_json


def test_a_held_out_set_is_matched_across_conditions(tmp_path):
    (tmp_path / "key").write_text("k" * 32)
    options = ("--seeds", "7:9", "--condition", "all", "--key", "key", "--out", "set", "--jobs", 2)
    code, document = cli_json("generate", "nntp", *options, cwd=tmp_path)
    tasks = [degenbench.load(tmp_path / each["path"]) for each in document["tasks"]]
    assert (code, list(Counter(task.instance for task in tasks).values())) == (0, [3, 3])
    assert [task.condition for task in tasks[:3]] == ["independent", "guided", "knowledge"]
    assert (len(list((tmp_path / "set").iterdir())), all(task.key_id for task in tasks)) == (
        6,
        True,
    )
    options = {
        "seeds": [7],
        "condition": "all",
        "key": tmp_path / "key",
        "out": tmp_path / "export",
    }
    assert set(degenbench.export_harbor("nntp", **options)) == {t.path.name for t in tasks[:3]}


@pytest.mark.parametrize("seeds", [(), ("--seed", 1, "--seeds", "0:2")])
def test_generate_needs_one_kind_of_seed(tmp_path, seeds):
    assert "either --seed" in cli("generate", "nntp", "--out", tmp_path, *seeds).stderr


def test_a_piped_variant_holds_for_every_condition(tmp_path):
    options = ("--seed", 1, "--condition", "all", "--variant", "/dev/stdin", "--out", tmp_path)
    _, document = cli_json("generate", "nntp", *options, input="preset = 'easy'")
    assert (document["format"], [task["preset"] for task in document["tasks"]]) == (1, ["easy"] * 3)


def test_a_mix_deals_presets_by_seed_alike_in_every_condition_and_set(tmp_path):
    mix = {"preset": "easy:1, medium:2,hard:0", "condition": "independent,knowledge"}
    tasks = degenbench.generate_set("nntp", seeds=range(3, 9), out=tmp_path / "set", **mix)
    assert [task.preset for task in tasks[::2]] == ["easy", "medium", "medium"] * 2
    assert [task.instance for task in tasks[::2]] == [task.instance for task in tasks[1::2]]
    for name, preset in (("mixed", mix["preset"]), ("named", "medium")):
        assert (
            degenbench.generate("nntp", seed=4, preset=preset, out=tmp_path / name).id
            == tasks[2].id
        )


@pytest.mark.parametrize(
    ("mix", "complaint"),
    [
        ("easy:0", "a mix names"),
        ("easy,easy", "once"),
        ("easy:0.5", "whole number"),
        ("easy,hrad:1", "did you mean 'hard'"),
    ],
)
def test_a_faulty_mix_is_refused(tmp_path, mix, complaint):
    with pytest.raises(degenbench.UsageError, match=complaint):
        degenbench.generate_set("nntp", seeds=[0], preset=mix, out=tmp_path)
