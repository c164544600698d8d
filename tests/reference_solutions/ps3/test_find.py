import json
import subprocess
import sys

import pytest

from degenbench import DegenbenchError, UsageError
from degenbench_hw import at_first_call, load, pointer_targets, receivers_of
from degenbench_reference.ps3 import lift
from degenbench_reference.ps3.packing.original import Original
from degenbench_reference.ps3.packing.recognise import recognise
from support.ppu import build

SOURCE = """
#define APART __attribute__((noipa))
static int factor;
APART int twice(int n) { return 2 * n; }
APART int thrice(int n) { return 3 * n; }
int (*step)(int) = twice;
APART int weigh(int size, const char *text) { return step(size * factor + text[0]); }
APART int unused(void) { return 1; }
int start(void)
{
    factor = 7, step = thrice;
    int weight = weigh(5, "level");
    factor = 0, step = twice;
    return weight + (weight ? 0 : unused());
}
"""


@pytest.fixture(scope="module")
def program():
    return build(SOURCE, "start")


def run(*arguments):
    command = [sys.executable, "-m", "degenbench", "ps3", *map(str, arguments)]
    return subprocess.check_output(command, text=True)


def test_find_names_the_function_and_lift_takes_the_memory_of_its_call(program, tmp_path):
    (elf := tmp_path / "game.elf").write_bytes(program.data)
    (tmp_path / "data").write_bytes(b"level")
    found = json.loads(run("find", elf, tmp_path / "data", "--json"))["receivers"][0]
    assert (found["address"], found["register"]) == (program.function("weigh").address, 4)
    source = run("lift", elf, "--entry", "weigh", "--started", "--prototype", "int f(int, char *)")
    lifted = build(source, "f")
    with load(lifted) as machine:
        assert machine.call(lifted.function("f"), 2, b"\1").int32 == 3 * (2 * 7 + 1)


def test_only_the_targets_that_were_seen_are_lifted(program):
    weigh, twice, thrice = map(program.function, ("weigh", "twice", "thrice"))
    started = at_first_call(program, weigh)
    targets = pointer_targets(started, weigh, [[1, b"a"]])
    assert targets == {thrice.address}
    source = lift(started, weigh, all_data=True, targets=targets)
    assert f"at_{thrice.address:x}:" in source
    assert f"at_{twice.address:x}:" not in source


def test_what_never_happens_is_an_error(program):
    with pytest.raises(UsageError, match="gets those bytes before it returns"):
        receivers_of(program, b"credits")
    with pytest.raises(UsageError, match=r"does not call 0x\w+ before it returns"):
        at_first_call(program, program.function("unused"))


def test_a_foreign_decoder_is_not_guessed_at(program):
    original = Original(program, program.function("unused"))
    with original, pytest.raises(DegenbenchError, match="none of the known building blocks"):
        recognise(original, [b"some other format"])
