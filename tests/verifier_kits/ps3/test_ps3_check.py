import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile

import pytest

import degenbench
from degenbench_hw import Outcome, load
from degenbench_kits.ps3 import KIT, shared
from degenbench_kits.ps3.generate.templates import c_file
from degenbench_kits.ps3.trials.answers import interpreted
from support.kits import failed
from support.machine import ROOT
from support.ppu import EMULATORS, choose, require_toolchain

# Set it to a number of seeds, to try all of their trial answers on every back end.
SWEEP = int(os.environ.get("DEGENBENCH_PS3_SWEEP", "0"))
QUICK_TRIALS = ("source_at_O0", "writes_past_end", "crash")

pytestmark = pytest.mark.usefixtures("namespaces")


@pytest.fixture
def verify(ps3_task, tmp_path):
    def verify(source, **options):
        data = source if isinstance(source, bytes) else source.encode()
        (tmp_path / "decode.c").write_bytes(data)
        return degenbench.verify(ps3_task, tmp_path, **options)

    return verify


@pytest.fixture
def wrapped(original_source):
    return lambda before="", after="": c_file(
        "degenbench_kits.ps3.trials",
        "wrapper.c",
        original=original_source,
        before=before,
        after=after,
    )


@pytest.mark.parametrize("seed", range(SWEEP) or [None])
def test_all_back_ends_give_the_same_verdicts(seed, request, tmp_path, monkeypatch):
    if seed is None:
        task = request.getfixturevalue("ps3_task")
    else:
        require_toolchain()
        task = degenbench.generate("ps3", seed=seed, out=tmp_path / "task")
    (answer := tmp_path / "answer").mkdir()
    trials = {trial.name: trial for trial in KIT.trials(task)}
    for trial in trials.values() if SWEEP else [trials[name] for name in QUICK_TRIALS]:
        trial.change(answer)
        of_record = degenbench.verify(task, answer)
        assert of_record.outcome == ("failed" if trial.caught_by else "passed")
        assert trial.caught_by in (None, *failed(of_record))
        for emulator in EMULATORS:
            with monkeypatch.context() as patch:
                backend = choose(emulator, patch)
                verdict = degenbench.verify(task, answer, backend=backend)
            assert verdict.backend == backend != of_record.backend
            feedback = verdict.feedback().removesuffix("\nagreement: passed")
            assert (feedback, verdict.progress) == (of_record.feedback(), of_record.progress), (
                trial.name,
                verdict,
            )


@pytest.mark.parametrize(("stalls", "outcome"), [([5], "passed"), ([5, 6, 7], "unavailable")])
def test_an_emulator_that_stalls_fails_no_answer(
    verify, original_source, monkeypatch, stalls, outcome
):
    module, stalls = sys.modules[KIT.check.__module__], [*stalls]
    run = module._run

    def unsteady(machine, *arguments):
        outcomes = run(machine, *arguments)
        if machine.is_emulator and stalls:
            return [*outcomes[: stalls.pop()], Outcome("timeout")]
        return outcomes

    def on_unicorn(program, backend, **options):
        machine = load(program, room=options["room"])
        machine.is_emulator = backend != "unicorn"
        return machine

    monkeypatch.setattr(module, "_run", unsteady)
    monkeypatch.setattr(module, "load", on_unicorn)
    assert verify(original_source, backend="qemu").outcome == outcome


def test_a_disagreement_is_named(verify, wrapped, monkeypatch):
    """unicorn runs `popcntd`, which neither the 970 nor the PPU has."""
    source = '#pragma GCC target("popcntd")\n' + wrapped(
        "volatile int bits = __builtin_popcountl(size);"
    )
    assert verify(source).outcome == "passed"
    verdict = verify(source, backend=choose("qemu", monkeypatch))
    assert (verdict.backend, failed(verdict)) == ("qemu", ["runs", "equivalence", "agreement"])
    assert "qemu disagrees with unicorn, which gives the verdict of record" in verdict.feedback()


@pytest.mark.parametrize(
    ("check", "before", "after"),
    [
        ("memory", "", "if (size) *(uint8_t *)input = 0;"),
        ("memory", "", "if (result == 3) ((uint8_t *)records)[40000] = 0;"),
        ("records", "", "if (result < 0 && capacity) *records = (struct record){0};"),
        ("results", "static int calls; if (++calls == 900) return 12345;", ""),
    ],
)
def test_near_misses_fail(verify, wrapped, check, before, after):
    verdict = verify(wrapped(before, after))
    assert check in failed(verdict)
    assert verdict.progress < 1


def test_an_interpreter_of_the_original_is_right_but_over_budget(verify, ps3_task):
    verdict = verify(interpreted(ps3_task))
    assert failed(verdict) == ["runs", "equivalence"]
    assert "a call used up its budget" in verdict.feedback()


def test_a_slow_wrong_answer_ends_at_its_first_call(verify):
    verdict = verify("int decode(void) { for (volatile int n = 0; n < 900000; n++); return 0; }")
    assert failed(verdict) == ["runs", "equivalence"]


def test_a_task_of_the_first_release_keeps_its_flat_budget(tmp_path):
    require_toolchain()
    with tarfile.open(ROOT / "tests/stored/format-1/ps3.tar.xz") as stored:
        stored.extractall(tmp_path, filter="data")
    task = degenbench.load(next(tmp_path.rglob("task.json")).parent)
    (answer := tmp_path / "answer").mkdir()
    (answer / shared.SOURCE).write_text(interpreted(task))
    assert degenbench.verify(task, answer).outcome == "passed"


@pytest.mark.parametrize("emulator", EMULATORS)
def test_emulators_run_in_any_temporary_folder(
    verify, original_source, emulator, odd_tmpdir, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", odd_tmpdir)
    assert verify(original_source, backend=choose(emulator, monkeypatch)).outcome == "passed"


def test_one_crash_costs_only_its_share(verify, wrapped):
    verdict = verify(wrapped("if (size == 8192) *(volatile int *)16 = 0;"))
    assert failed(verdict) == ["runs", "equivalence"]
    assert verdict.progress > 0.98


def test_refusing_everything_earns_no_progress(verify):
    verdict = verify("int decode(void) { return -1; }")
    assert (verdict.outcome, verdict.progress) == ("failed", 0)


def test_the_private_source_cannot_be_included(verify, ps3_task):
    assert failed(verify(f'#include "{ps3_task.private}/decode.c"')) == ["source"]


def test_a_huge_program_fails_and_is_no_error(verify, wrapped):
    verdict = verify(wrapped("static volatile char table[200 << 20]; table[size] = 1;"))
    assert "more than 8 MiB" in verdict.feedback()


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_source_passes_as_editors_save_it(verify, original_source, encoding):
    text = f"// décodeur\n{original_source}".replace("\n", "\r\n")
    assert verify(text.encode(encoding)).outcome == "passed"


def test_missing_tools_make_it_unavailable(verify, original_source, monkeypatch):
    monkeypatch.delenv("DEGENBENCH_RPCS3", raising=False)
    which = shutil.which
    for missing, backend, cure in [
        ("powerpc64-linux-gnu-gcc", "unicorn", "sudo apt-get install gcc-powerpc64-linux-gnu"),
        ("qemu-ppc64", "qemu", "sudo apt-get install qemu-user"),
        ("rpcs3", "rpcs3", "DEGENBENCH_RPCS3"),
    ]:
        monkeypatch.setattr(
            shutil,
            "which",
            lambda name, m=missing, **more: None if name == m else which(name, **more),
        )
        verdict = verify(original_source, backend=backend)
        assert (verdict.outcome, cure in verdict.reason) == ("unavailable", True)


def test_the_kit_loads_without_the_extra_and_names_it():
    script = (
        "import sys, json; sys.modules.update(unicorn=None, capstone=None)\n"
        "import degenbench_kits.ps3 as kit, degenbench_reference.ps3 as oracle\n"
        "needs = [*kit.KIT.needs, *oracle.ORACLE.needs]\n"
        "print(json.dumps({need.name: need.cure for need in needs if not need.is_met()}))"
    )
    missing = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert missing["unicorn"] == missing["capstone"]
    assert missing["unicorn"].startswith("pip install '.[ps3]'")
