import json
import os
import re
import shutil
import subprocess
from collections import Counter

import degenbench
from degenbench.kit import Stream
from degenbench_hw import Coverage, read_executable
from degenbench_kits.ps3 import shared
from degenbench_kits.ps3.generate.design import draw_design
from degenbench_kits.ps3.generate.routine import source_of
from degenbench_kits.ps3.questions import questions
from degenbench_kits.ps3.variant import PRESETS
from support.machine import require_program, wait_until
from support.ppu import require_toolchain


def test_the_game_is_a_stripped_ps3_executable(ps3_task):
    game = read_executable(ps3_task.public / "game.elf")
    start = game.function(game.entry)
    assert (game.data[7], game.symbols) == (0x66, {})
    assert game.read(game.entry, 8) == start.address.to_bytes(4) + start.toc.to_bytes(4)
    assert b"decode" not in game.data


def test_stored_inputs_take_every_branch_both_ways(ps3_task):
    truth = ps3_task.read_model(shared.TRUTH, shared.Truth)
    cases = ps3_task.read_model(shared.CASES, shared.Cases).cases
    game = read_executable(ps3_task.public / "game.elf")
    coverage = Coverage(game, game.function(truth.address))
    outcomes = coverage.call_each(case.arguments(truth.record_bytes) for case in cases)
    assert [outcome.int32 for outcome in outcomes] == [case.result for case in cases]
    listing = subprocess.check_output(
        ["powerpc64-linux-gnu-objdump", "-d", ps3_task.public / "game.elf"], text=True
    )
    conditional = re.findall(r"\tb(?:eq|ne|lt|gt|le|ge|dnz|dz)", listing)
    assert (coverage.total, coverage.missing) == (2 * len(conditional), set())
    kinds = Counter(case.kind for case in cases)
    assert kinds.total() >= 1000
    assert kinds.keys() >= {"intact", "truncated", "corrupt", "empty", "full"}


def test_seeds_differ_in_more_than_constants():
    sources = (source_of(draw_design(str(key), PRESETS["medium"])) for key in range(200))
    assert len({re.sub(r"-?\d\w*", "N", source) for source in sources}) == 200


def test_the_instructions_commands_work(ps3_task, original_source, tmp_path):
    require_program("qemu-ppc64", "qemu-user")
    require_program("gdb-multiarch", "gdb-multiarch")
    public = shutil.copytree(ps3_task.public, tmp_path / "in", copy_function=shutil.copyfile)
    (tmp_path / "decode.c").write_text(original_source)
    environment = {
        **os.environ,
        "DEGENBENCH_INPUT": str(public),
        "DEGENBENCH_OUTPUT": str(tmp_path),
    }
    script = re.search(r"(?s)```sh\n(.*?)```", ps3_task.instruction)[1]
    printed = subprocess.check_output(["sh", "-ec", script], env=environment, text=True)
    _, game, mine = re.split(r"(?m)^result ", printed)
    assert game == mine
    assert int(game.split()[0]) == game.count("\nrecord ") > 0

    start, debug = re.findall(
        r"`((?:qemu-ppc64 -g|gdb-multiarch) .*?)(?: &)?`", ps3_task.instruction
    )
    with subprocess.Popen(start.split(), cwd=public) as emulator:
        try:
            wait_until((public / "gdb.sock").exists)
            session = subprocess.check_output(f"{debug} -batch", shell=True, cwd=public, text=True)
        finally:
            emulator.kill()
    assert "Breakpoint 1, " in session


def test_the_largest_variant_generates(tmp_path):
    require_toolchain()
    task = degenbench.generate(
        "ps3", seed=0, set={"fields": 12, "copies": 2}, out=tmp_path / "task"
    )
    assert json.loads((task.private / "truth.json").read_text())["record_bytes"] >= 32


def test_the_oracle_compiles_where_a_large_frame_made_gcc_loop(tmp_path):
    require_toolchain()
    task = degenbench.generate("ps3", seed=1093, out=tmp_path / "task")
    assert degenbench.run(task, out=tmp_path / "run").verdict.outcome == "passed"


def test_questions_have_four_different_options():
    for seed in range(30):
        for question in questions(PRESETS["hard"], Stream(b"%d" % seed)):
            assert len({question.right, *question.wrong}) == 4
