import os

import pytest

import degenbench
from degenbench import UsageError
from support.machine import cli, cli_json


def generate(tmp_path, text, family="nntp", name="task", **options):
    (file := tmp_path / "mine.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return degenbench.generate(family, seed=1, variant=file, out=tmp_path / name, **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# parts = 3\n\nprts = 12\n", r"mine.toml line 3: .*did you mean 'parts'"),
        ("files = 8\r\nparts = 3\r\n", r"mine.toml line 2: each fault .* has parts = \[9, 13\]$"),
        ('\n"parts" = "many"', r"line 2: parts: expected a whole number or \[low, high\]"),
        ("\nencodings = ['yenk']", r"line 2: encodings\[0\]: .*'yenc'"),
        ("spools = 2\nlogins = 3\nfar = 0", r"line 1, .*line 2: TLS, logins"),
        ("\npreset = 'hrad'", r"line 2: .*did you mean 'hard'"),
        ("family = 'mail'", r"line 1: this variant is for the family mail"),
        ("\n[nntp]\nparts = 12", r"line 2: a variant has no tables"),
        ("preset = easy", r"line 1.*name = \"text\""),
        ("preset = \u201ceasy\u201d", r"line 1.*straight quotes"),
        ("parts = 12\nparts = 13\n", r"line 2.*only once"),
        (b"\n# gr\xf6\xdfe", r"line 2 is not UTF-8"),
        ("\nmaterial = 'absent'", r"line 2: cannot read the material .*absent: No such file"),
        ("material = 3", r"line 1: material is the path"),
    ],
)
def test_a_fault_is_given_with_its_line_and_the_cure(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        generate(tmp_path, text)
    assert os.listdir(tmp_path) == ["mine.toml"]


def test_a_family_that_takes_no_material_says_so(tmp_path):
    with pytest.raises(UsageError, match="line 1: the family web takes no material"):
        generate(tmp_path, "material = '.'", "web")


def test_families_prints_a_starter_that_gives_the_default_task(tmp_path):
    starter = cli("families", "nntp", "--starter").stdout
    assert starter in cli("families", "nntp").stdout
    default = degenbench.generate("nntp", seed=1, out=tmp_path / "default")
    assert generate(tmp_path, starter).id == default.id


def test_material_counts_by_its_names_and_bytes_wherever_it_lies(tmp_path):
    for name, data in {"a/x": "1", "b/x": "1", "b/.env": "hidden", "c/x": "2"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(data)
    a, b, c = (generate(tmp_path, f"material = '{n}'", name=f"task-{n}") for n in "abc")
    assert (a.id, a.digest, a.material) == (b.id, b.digest, b.material)
    assert len({a.id, c.id, generate(tmp_path, "").id}) == 3
    assert str(tmp_path) not in (a.path / "task.json").read_text()
    arguments = ("generate", "nntp", "--seed", 1, "--set", "material=a", "--out", "again")
    assert cli_json(*arguments, cwd=tmp_path)[1]["id"] == a.id


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: None, "holds no file"),
        (lambda folder: os.mkfifo(folder / "pipe"), "not a regular file"),
        (lambda folder: (folder / "loop").symlink_to("."), "in a circle"),
        (lambda folder: (folder / "gone").symlink_to("absent"), "No such file"),
        (lambda folder: (folder / os.fsdecode(b"caf\xe9")).touch(), "plain UTF-8"),
        (
            lambda folder: ((folder / "big").touch(), os.truncate(folder / "big", 1 << 40)),
            "256 MiB",
        ),
    ],
)
def test_unfit_material_is_refused(tmp_path, spoil, message):
    (tmp_path / "mine").mkdir()
    spoil(tmp_path / "mine")
    with pytest.raises(UsageError, match=message):
        generate(tmp_path, "material = 'mine'")


def test_force_never_replaces_the_material(tmp_path):
    (tmp_path / "task").mkdir()
    (tmp_path / "task/only-copy").write_text("precious")
    with pytest.raises(UsageError, match="would delete"):
        generate(tmp_path, "material = 'task'", force=True)
