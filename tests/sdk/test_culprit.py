"""A mistake in a designer's own code is reported with its file and line."""

from importlib import metadata

import pytest

import degenbench
from degenbench._base.culprit import described
from degenbench._base.entry_points import COMMANDS, KITS, ORACLES
from support.machine import cli, cli_json, register

MISTAKE = "    {}['oops']\n"


@pytest.fixture
def spoil(tmp_path):
    """Put a line at the top of a function of a new kit. Returns where, and how to call it."""
    assert cli("new", "ledger", cwd=tmp_path).returncode == 0
    site = tmp_path / "ledger/src"
    (package,) = (folder.name for folder in site.iterdir())
    points = {"kits": f"{package}:KIT", "oracles": f"{package}.oracle:ORACLE"}
    register(site, "ledger", {f"degenbench.{k}": {"ledger": v} for k, v in points.items()})

    def call(*arguments):
        return cli_json(*arguments, cwd=tmp_path, env={"PYTHONPATH": str(site)})

    def spoil(name, line=MISTAKE):
        file = site / package / f"{name}.py"
        lines = file.read_text().splitlines(keepends=True)
        at = next(n for n, each in enumerate(lines, 1) if each.startswith(f"def {name}("))
        file.write_text("".join([*lines[:at], line, *lines[at:]]))
        return f"{file}, line {at + 1}", call

    return spoil


@pytest.mark.parametrize(
    ("line", "seeds"),
    [
        (MISTAKE, ["--seed", 1]),
        (MISTAKE, ["--seeds", "0:3", "--jobs", 2]),
        ("    )\n", ["--seed", 1]),
    ],
    ids=["raises", "in_a_worker", "does_not_compile"],
)
def test_in_a_generator(spoil, line, seeds):
    place, call = spoil("generate", line)
    code, document = call("generate", "ledger", *seeds, "--out", "task")
    assert code == 4
    assert place in document["error"]
    assert "our fault" not in document["error"]


def test_in_a_checker(spoil, tmp_path):
    place, call = spoil("check")
    assert call("generate", "ledger", "--seed", 1, "--out", "task")[0] == 0
    (tmp_path / "answer").mkdir()
    assert call("verify", "task", "answer")[1]["reason"] == f"KeyError: 'oops' (in {place})"


def test_nobody_else_is_blamed_for_our_own_code():
    with pytest.raises(TypeError) as raised:
        degenbench.generate("mail", seed=1, out=None)
    assert described(raised.value) == f"TypeError: {raised.value}"


@pytest.mark.parametrize("group", [KITS, ORACLES, COMMANDS])
def test_no_package_of_ours_is_taken_for_a_designers(group):
    for point in metadata.distribution("degenbench").entry_points.select(group=group):
        with pytest.raises(KeyError) as raised:
            exec("{}['oops']", {"__name__": point.module})
        assert described(raised.value) == "KeyError: 'oops'"
