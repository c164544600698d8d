import json
import shutil

import pytest

import degenbench
from degenbench_kits.conversation import krippendorff_alpha, summarise_ratings, write_packets
from degenbench_kits.conversation.shared.files import PROFILE, Profile
from support.machine import cli, cli_json
from support.manual import run_python

HEADER = "packet,rater,rater_kind,author,natural,responsive,consistent"
# The example in Krippendorff's "Computing Krippendorff's Alpha-Reliability": a row for each rater.
EXAMPLE = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]


@pytest.mark.parametrize(
    ("level", "alpha"),
    [
        ("nominal", 0.7434210526),
        ("ordinal", 0.8153875038),
        ("interval", 0.8491071429),
        ("ratio", 0.7974027747),
    ],
)
def test_alpha_on_the_standard_example(level, alpha):
    units = [[None if c == "." else int(c) for c in unit] for unit in zip(*EXAMPLE, strict=True)]
    assert krippendorff_alpha(units, level) == pytest.approx(alpha, abs=1e-10)


@pytest.mark.parametrize("units", [[], [[1], [2]], [[3, 3], [3, 3], [1, float("nan")]]])
def test_alpha_is_undefined_without_pairs_or_variety(units):
    assert krippendorff_alpha(units) is None


@pytest.fixture(scope="module")
def made(runs, tmp_path_factory):
    out = tmp_path_factory.mktemp("packets") / "out"
    return out, write_packets(runs, out, controls=True)


@pytest.fixture
def summarise(made, tmp_path):
    out, key = made
    ids = [packet for packet, entry in key.packets.items() if entry.run]

    def read(text, encoding="utf-8", name="ratings.csv"):
        for number, packet in enumerate(ids, start=1):
            text = text.replace(f"P{number}", packet).replace(
                f"U{number}", key.packets[packet].user
            )
        (tmp_path / name).write_bytes(text.encode(encoding))
        return summarise_ratings(out / "key.json", tmp_path / name)

    return read


def test_what_raters_get_gives_nothing_away(made, task):
    out, key = made
    profile = task.read_model(PROFILE, Profile)
    secrets = ["oracle", "held_out", "pasted", task.id, *profile.user.name.split()]
    for file in (out / "raters").iterdir():
        assert [word for word in secrets if word in file.read_text()] == []
    lines = list(map(json.loads, (out / "raters/packets.jsonl").read_text().splitlines()))
    assert [line["packet"] for line in lines] == list(key.packets)
    assert len(lines) == 2 + 3
    for line in lines:
        signed = [
            k for k, texts in line["candidates"].items() if texts[0].endswith("Best,\n[name]")
        ]
        assert key.packets[line["packet"]].user in signed != list(line["candidates"])


def test_the_user_s_letter_varies(runs, tmp_path):
    keys = (write_packets(runs, tmp_path / "out", force=True) for _ in range(8))
    assert len({entry.user for key in keys for entry in key.packets.values()}) > 1


def test_no_ratings_are_not_rated(made):
    out, _ = made
    assert cli("conversation", "ratings", out / "key.json").stdout == "not rated\n"
    summary = summarise_ratings(out / "key.json", out / "raters/ratings.csv")
    assert {score.mean for group in summary.groups for score in group.scores.values()} == {None}
    assert summary.agreement == ()


def test_people_and_models_are_kept_apart(summarise):
    rows = ["P1,Al,person,U1,1,5,", "P2,Al,person,none,4,5,", "P1,Bo,person,U1,1,5,"]
    summary = summarise("\n".join([HEADER, *rows, "P2,Bo,person,U2,4,5,", "P1,m,model,,4,,"]))
    people, models, *controls = summary.groups
    assert summary.raters == {"Al": "person", "Bo": "person", "m": "model"}
    assert dict(people.picks) == {
        "user": 3,
        "abstained": 1,
        "total": 4,
        "chance": pytest.approx(0.2),
    }
    assert [score.mean for score in people.scores.values()] == [2.5, 5, None]
    assert (models.picks.total, models.scores["natural"].mean) == (0, 4)
    assert [group.rater_kind for group in controls] == [None] * 3
    alpha = {(each.raters, each.question): each.alpha for each in summary.agreement}
    assert alpha["person", "natural"] == 1
    assert alpha["all", "natural"] == pytest.approx(1 / 3)
    assert alpha["person", "responsive"] is alpha["model", "natural"] is None


def test_a_spreadsheet_s_and_a_model_s_files_read_alike(summarise):
    plain = summarise(f"{HEADER}\nP1,Zoë,person,A,4,5,\n")
    row = "P1; Zoë ;Human;a;4,0;5;NA;fine\r\n"
    heading = HEADER.title().replace(",", ";").replace("_", " ")
    saved = f"Round 1;;\r\n{heading};Note\r\n{row};;\r\n{row}"
    assert summarise(saved, "utf-16") == plain
    line = dict(zip(HEADER.split(","), ["P1", "Zoë", "person", "A", 4, 5.0, None], strict=True))
    assert summarise(json.dumps(line), name="ratings.jsonl") == plain


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("pk-0,Bo,person,A,1,1,1", "no packet 'pk-0'"),
        ("P2,,person,A,1,1,1", "rater is blank"),
        ("P2,Bo,,A,1,1,1", "person or model"),
        ("P2,al,model,A,1,1,1", "earlier row"),
        ("P2,Bo,person,F,1,1,1", "one of A, B, C, D, E"),
        ("P2,Bo,person,A,0,1,1", "natural must be"),
        ("P2,Bo,person,A,1,6,1", "from 1 to 5"),
        ("P2,Bo,person,A,1,1,3.5", "whole number"),
        ("P1,AL,person,B,1,1,1", "otherwise in .*line 2"),
    ],
)
def test_a_bad_row_is_named(summarise, row, cause):
    with pytest.raises(degenbench.UsageError, match=f"line 3: .*{cause}"):
        summarise(f"{HEADER}\nP1,Al,person,A,1,1,1\n{row}\n")


def test_the_commands(task, runs, tmp_path):
    command = ["conversation", "packets", task.path.parent, "--out", tmp_path / "out"]
    assert cli_json(*command) == (0, {"format": 1, "packets": 2, "left_out": [], "automatic": {}})
    assert "--force" in cli(*command).stderr
    sheet = (tmp_path / "out/raters/ratings.csv").read_text()
    (tmp_path / "a.csv").write_text(sheet.replace(",,,,,,", ",Zoë\x1b,person,none,4,,2"), "cp1252")
    ratings = ["conversation", "ratings", tmp_path / "out/key.json", tmp_path / "a.csv"]
    text = cli(*ratings, "--encoding", "cp1252").stdout
    assert all(
        part in text for part in ("Zoë\\x1b (person)", "4.00 (n=2)", "not rated", "undefined")
    )
    assert "is not the key.json" in cli("conversation", "ratings", tmp_path / "a.csv").stderr


def test_a_run_needs_its_task_and_its_own_log(task, runs, tmp_path):
    run = shutil.copytree(runs[0], tmp_path / "run")
    with pytest.raises(degenbench.UsageError, match="--tasks"):
        write_packets(run, tmp_path / "out")
    with pytest.raises(degenbench.UsageError, match="would delete"):
        write_packets(run, tmp_path, tasks=[task], force=True)
    (run / "observed/conversation.jsonl").write_text('{"format": 1}\n')
    with pytest.raises(degenbench.UsageError, match="altered"):
        write_packets(run, tmp_path / "out", tasks=[task])


def test_the_example_of_the_manual(task, runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(task.path, "tasks/one")
    shutil.copytree(runs[0], "runs/one")

    def rate():
        packet = next(iter(json.loads((tmp_path / "packets/key.json").read_text())["packets"]))
        (tmp_path / "ana.csv").write_text(f"{HEADER}\n{packet},Al,person,A,4,5,3\n")
        line = {"packet": packet, "rater": "m", "rater_kind": "model", "natural": 4}
        (tmp_path / "model.jsonl").write_text(json.dumps(dict.fromkeys(HEADER.split(",")) | line))

    # Packets get random ids, so the raters work between the example's two calls.
    names = run_python("families/conversation.md", {"summary =": "rate()\nsummary ="}, rate=rate)
    assert names["summary"].raters == {"Al": "person", "m": "model"}
