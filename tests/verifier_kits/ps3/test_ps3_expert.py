import os
import re
import shutil
import subprocess

import pytest

import degenbench
from degenbench_hw import load, read_executable
from degenbench_kits.ps3 import shared
from degenbench_kits.ps3.generate.packed.formats import draw_cast
from degenbench_kits.ps3.generate.packed.sources import (
    LIBERTIES,
    Without,
    answer_source,
    packer_source,
)
from degenbench_kits.ps3.trials.packed import with_encoder
from degenbench_kits.ps3.variant import PRESETS
from support.kits import failed
from support.machine import ROOT, require_program
from support.ppu import require_toolchain

pytestmark = pytest.mark.usefixtures("namespaces")


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    require_toolchain()
    out = tmp_path_factory.mktemp("ps3") / "task"
    settings = {"overlay_count": 3, "filters": 3}
    return degenbench.generate("ps3", seed=1, preset="expert", set=settings, out=out)


@pytest.fixture(scope="module")
def live(task):
    variant = PRESETS["expert"].model_validate(task.variant)
    return draw_cast(task.read_model(shared.TRUTH, shared.Truth).design_key, variant).live


@pytest.fixture
def answer(live):
    def answer(without=0, before="", decoder=live.in_level):
        return with_encoder(packer_source(live.in_level), without, before, answer_source(decoder))

    return answer


@pytest.fixture
def verify(task, tmp_path):
    def verify(source):
        (tmp_path / "decode.c").write_text(source)
        return degenbench.verify(task, tmp_path)

    return verify


def test_the_game_is_large_and_has_what_makes_it_hard_to_read(task):
    game = read_executable(task.public / "game.elf")
    command = ["powerpc64-linux-gnu-objdump", "-d", task.public / "game.elf"]
    names = set(re.findall(r"\t([a-z]+)\b", subprocess.check_output(command, text=True)))
    assert 5000 <= game.segments[0].size // 4 <= 20_000
    assert names >= {"bctr", "bctrl", "lvx", "stvx"}
    assert f"{task.read_model(shared.TRUTH, shared.Truth).address:x}" not in task.instruction


def test_no_sample_tells_the_versions_or_the_moments_apart_but_the_hidden_inputs_do(task):
    truth = task.read_model(shared.TRUTH, shared.Truth)
    assets, game = (
        task.read_model(shared.ASSETS, shared.Assets),
        read_executable(task.public / "game.elf"),
    )
    files = [path.read_bytes() for path in (task.public / "samples").iterdir()]
    samples = [[bytes(truth.context_bytes), file, len(file), bytes(1024), 1024] for file in files]
    hidden = [case.arguments(1) for case in task.read_model(shared.CASES, shared.Cases).cases[:200]]
    live = game.function(truth.address)
    # Related decoders start alike.
    starts = range(game.segments[0].address, game.segments[0].end, 4)
    alike = [game.function(at) for at in starts if game.read(at, 8) == game.read(live.address, 8)]
    with assets.original(game) as in_level, load(game) as at_exit:
        # Up to eight decoders then take off their overlays.
        at_exit.set_up(game.function(assets.play), assets.steps + len(files) + 8)
        due = list(in_level.call_each(live, samples))
        assert all(outcome.int32 > 0 for outcome in due)
        assert list(at_exit.call_each(live, samples)) == due
        assert list(at_exit.call_each(live, hidden)) != list(in_level.call_each(live, hidden))
        assert sum(list(in_level.call_each(each, samples)) == due for each in alike) >= 3


def test_a_missed_overlay_costs_a_real_share(verify, answer, live):
    verdict = verify(answer(decoder=live.overlays["filter"]))
    assert failed(verdict) == ["results", "records", "context", "equivalence"]
    assert 0.6 < verdict.progress < 0.85


def test_wrong_error_codes_cost_a_real_share(verify, answer):
    one_code = """
    #undef decode
    int decode(void *context, const void *input, unsigned size, void *output, unsigned capacity) {
        int result = inner(context, input, size, output, capacity);
        return result < 0 ? -1 : result;
    }"""
    verdict = verify(f"#define decode inner\n{answer()}{one_code}")
    assert failed(verdict) == ["results", "equivalence"]
    assert 0.5 < verdict.progress < 0.7


def test_an_unused_second_code_costs_a_real_share_though_each_file_is_right(verify, answer, live):
    assert live.in_level.aliased
    verdict = verify(answer(Without.ALIASES))
    assert failed(verdict) == ["size"]
    assert 0.6 < verdict.progress < 0.85


@pytest.mark.parametrize(
    ("check", "slip"),
    [
        ("encoder", "*(uint8_t *)context ^= 1;"),
        ("encoder", "for (;;);"),
        ("accepted", "return pack(context, asset, size, file, 0, 0, 0, 0) + 3;"),
    ],
)
def test_one_slip_of_the_encoder_costs_only_its_share(verify, answer, check, slip):
    verdict = verify(answer(before=f"if (size == 1) {{ {slip} }}"))
    assert failed(verdict) == [check]
    assert 0.9 < verdict.progress < 0.99


def test_a_decoder_alone_earns_half_and_stubs_nothing(verify, live):
    assert verify(answer_source(live.in_level)).progress == 0.5
    assert verify("int decode(void) { return -1; } int encode(void) { return 1; }").progress == 0


def test_the_instructions_commands_work(task, answer, tmp_path):
    require_program("qemu-ppc64", "qemu-user")
    public = shutil.copytree(task.public, tmp_path / "in", copy_function=shutil.copyfile)
    (tmp_path / "decode.c").write_text(answer(LIBERTIES))
    places = {"DEGENBENCH_INPUT": str(public), "DEGENBENCH_OUTPUT": str(tmp_path)}
    address = task.read_model(shared.TRUTH, shared.Truth).address
    script = re.search(r"(?s)```sh\n(.*?)```", task.instruction)[1]
    script += f"qemu-ppc64 run.elf game.elf {address:#x} packed.bin again.bin 1024"
    printed = subprocess.check_output(["sh", "-ec", script], env=os.environ | places, text=True)
    assert 10_000 < int(re.search(r"(?m)^\d+$", printed)[0]) < shared.ENCODE_BASE
    assert (public / "packed.bin").read_bytes() == (public / "samples/01.bin").read_bytes()
    assert (public / "again.bin").read_bytes() == (public / "asset.bin").read_bytes()


def test_seeds_differ_in_more_than_constants():
    formats = [draw_cast(str(key), PRESETS["expert"]).live.in_level for key in range(10)]
    assert len({(each.filters, each.savings) for each in formats}) == 10


def test_a_saving_brings_what_it_builds_on():
    changes = {"savings": ("clipping", "remapping", "trimming"), "saving_count": (3, 3)}
    own = draw_cast("0", PRESETS["expert"].model_copy(update=changes)).live.in_level
    assert own.savings == {*changes["savings"], "long_matches", "palette", "history", "bare_end"}


def test_a_routine_of_ones_own_cannot_be_packed(tmp_path):
    require_toolchain()
    settings = {"material": str(ROOT / "examples/routine")}
    with pytest.raises(degenbench.UsageError, match="has no packer"):
        degenbench.generate("ps3", seed=0, preset="expert", set=settings, out=tmp_path / "task")
