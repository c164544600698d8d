"""Verbosity and erosion, from the real `scb-check`."""

import os
import shutil
import subprocess

import pytest

import degenbench
from degenbench._running.quality import quality_of
from support.machine import ROOT, cli, require_program
from support.toys import ADD

TIDY = "def double(number):\n    return 2 * number\n"
BRANCHES = "".join(f"    if code == {n}:\n        return name * {n}\n" for n in range(12))
TANGLED = f"def spell(code, name):\n{BRANCHES}    return None\n"
WORDY = "def first(table, key):\n    return table.get(key, None) is None == True{}\n"


@pytest.fixture
def scb_check(tmp_path, monkeypatch):
    if not shutil.which("scb-check"):
        if os.geteuid() != 0:
            pytest.skip("needs scb-check; see degenbench doctor")
        for program in ("podman", "runc", "mmdebstrap"):
            require_program(program, program)
        subprocess.run([ROOT / "tools/harbor-environment"], check=True)
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{ROOT / 'build/harbor/scb-check/bin'}")


def test_each_step_is_measured_against_the_one_before(words, tmp_path, scb_check):
    with degenbench.Episode(words, out=tmp_path / "run") as episode:
        for _, code in zip(episode.steps(), (TIDY, TANGLED, WORDY.format("")), strict=True):
            script = f'{ADD}; cat >> "$DEGENBENCH_OUTPUT/words.py"'
            episode.exec(["sh", "-c", script], stdin=code.encode())
    first, second, third = episode.record.verdict.steps
    assert (first.erosion, first.erosion_rose, first.verbosity_rose) == (0, None, None)
    # The complexity times the root of the lines: 13 * 26 ** 0.5, beside 1 * 2 ** 0.5.
    assert second.erosion == pytest.approx(13 * 26**0.5 / (13 * 26**0.5 + 2**0.5), abs=1e-5)
    assert (second.erosion_rose, third.erosion_rose) == (True, False)
    assert (second.verbosity_rose, third.verbosity_rose) == (False, True)
    assert episode.record.verdict.outcome == "passed"


def test_c_is_measured_too(tmp_path, scb_check):
    cases = "".join(f"  if (code == {n}) return {n * n};\n" for n in range(12))
    (tmp_path / "a.c").write_text(f"int square(int code) {{\n{cases}  return 0;\n}}\n")
    assert quality_of(tmp_path, ["a.c"]).erosion == 1


def test_no_comment_switches_a_rule_off(tmp_path, scb_check):
    (tmp_path / "plain.py").write_text(WORDY.format(""))
    (tmp_path / "sly.py").write_text(WORDY.format("  # scbc boundary"))
    plain, sly = (quality_of(tmp_path, [name]) for name in ("plain.py", "sly.py"))
    assert sly.verbosity == plain.verbosity > 0


@pytest.mark.parametrize("text", [None, "", "def ("])
def test_without_a_program_to_read_they_are_undefined(tmp_path, scb_check, text):
    if text is not None:
        (tmp_path / "a.py").write_text(text)
    assert quality_of(tmp_path, ["a.py"]) is None


def test_without_the_tool_they_are_undefined_and_doctor_says_how_to_get_it(
    words, tmp_path, monkeypatch
):
    folders = os.environ["PATH"].split(os.pathsep)
    without = (it for it in folders if not os.path.exists(f"{it}/scb-check"))
    monkeypatch.setenv("PATH", os.pathsep.join(without))
    verdict = degenbench.run(words, out=tmp_path / "run").verdict
    assert (verdict.ok, {(it.verbosity, it.erosion) for it in verdict.steps}) == (
        True,
        {(None, None)},
    )
    assert "uv tool install --python 3.12 scb-check" in cli("doctor").stdout
