"""The same calls on every back end."""

import os
import shutil
import subprocess
import sys
import tempfile
import zlib

import pytest

from degenbench import Unavailable, UsageError
from degenbench_hw import Coverage, Outcome, Stray, count_instructions, load
from support.machine import running, wait_until
from support.manual import run_python
from support.ppu import build, choose, every_backend, every_emulator

SOURCE = r"""
int calls = 40;
static const unsigned data[] = {0x38600005, 0x4e800020};
void clobber(void), wild_loop(void), illegal(void), system_call(void);

#define FUNCTION(name, code) __asm__(".section .opd, \"aw\"; .balign 8; .globl " #name "; " \
    #name ": .quad 1f, .TOC.@tocbase, 0; .text; 1: " code);
FUNCTION(clobber, "li 31, 0; li 14, 0; fmr 20, 21; crnot 9, 9; li 3, 7; blr")
FUNCTION(wild_loop, "li 1, -16; mtlr 1; 2: b 2b")
FUNCTION(illegal, "nop; .long 0")
FUNCTION(system_call, "li 0, 20; sc; blr")

unsigned crc(unsigned char *bytes, unsigned size, unsigned char *copy)
{
    unsigned sum = ~0u;
    for (unsigned index = 0; index < size; index++) {
        sum ^= copy[size - 1 - index] = bytes[index];
        for (int bit = 0; bit < 8; bit++)
            sum = sum >> 1 ^ (sum & 1) * 0xedb88320;
    }
    return ~sum;
}
long weigh(long a, long b, long c, long d, long e, long f, long g, long h)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}
int count(void) { return ++calls; }
int *counter(void) { return &calls; }
int poke(char *first, char *second, long offset) { return second[offset] ^= 1, 0; }
int recurse(int n) { volatile char pad[200]; pad[0] = n; return recurse(n + 1) + pad[0]; }
int misbehave(int how)
{
    const void *volatile descriptor[3] = {data};
    switch (how) {
    case 1: return *(volatile int *)16;
    case 2: *(volatile unsigned *)data = 0; break;
    case 3: return ((int (*)(void))descriptor)();
    case 4: __builtin_trap();
    case 5: illegal(); break;
    case 6: return recurse(0);
    case 7: *(volatile int *)0x10000 = 0; break;
    case 8: wild_loop();
    }
    return ++calls;
}
"""


@pytest.fixture
def program():
    return build(SOURCE, "crc", "-Wl,--no-gc-sections")


@pytest.fixture
def seconds():
    """A limit on each call that no busy machine trips."""
    return 120


@pytest.fixture
def machine(program, emulator, seconds, monkeypatch, own_temporary_folder):
    backend = choose(emulator, monkeypatch)
    with load(program, backend, seconds=seconds, instructions=3_000_000) as machine:
        yield machine
    assert running(own_temporary_folder) == os.listdir(own_temporary_folder) == []


@pytest.fixture
def own_temporary_folder(monkeypatch):
    """Open to the sandbox's user."""
    folder = tempfile.mkdtemp(prefix="ppu-")
    os.chmod(folder, 0o755)
    monkeypatch.setattr(tempfile, "tempdir", folder)
    yield folder
    shutil.rmtree(folder)


@every_backend
def test_calls_give_values_buffers_strays_and_clobbered_registers(program, machine):
    datas = [bytes(range(256)) * 2, *(bytes([size % 256]) * size for size in range(300))]
    calls = [(data, len(data), bytes(len(data))) for data in datas]
    assert list(machine.call_each(program.function("crc"), calls)) == [
        Outcome("returned", value=zlib.crc32(data), buffers=(data, data[::-1])) for data in datas
    ]
    weighed = machine.call(program.function("weigh"), -100, 1, 1, 1, 1, 1, 1, 1)
    assert (weighed.value, weighed.int32) == (2**64 - 65, -65)

    clobbering = machine.call(program.function("clobber"))
    assert (clobbering.value, clobbering.clobbered) == (7, ("r14", "r31", "f20", "cr2"))

    offsets = [0, 5, 4, -1, 30_000, 1, -70]
    pokes = machine.call_each(program.function("poke"), [(b"abc", b"hello", n) for n in offsets])
    assert [(outcome.buffers[1], outcome.strays) for outcome in pokes] == [
        (b"iello", ()),
        (b"hello", (Stray(1, 5),)),
        (b"helln", ()),
        (b"hello", (Stray(1, -1),)),
        (b"hello", (Stray(1, 30_000),)),
        (b"hdllo", ()),
        (b"hello", (Stray(0, 10),)),
    ]

    assert [machine.call(program.function("count")).value for _ in range(2)] == [41, 42]
    assert machine.read(machine.call(program.function("counter")).value, 4) == b"\0\0\0\x2a"


@every_backend
def test_faults_reset_the_program_and_spare_their_neighbours(program, machine):
    ways = [0, 0, 1, 0, 2, 3, 4, 5, 6, 7, 0]
    outcomes = list(machine.call_each(program.function("misbehave"), [[way] for way in ways]))
    assert [outcome.value or outcome.stop for outcome in outcomes] == [
        *(41, 42, "fault", 41),
        *["fault"] * 6,
        41,
    ]
    assert all(outcome.detail for outcome in outcomes if outcome.stop != "returned")


@every_backend
@pytest.mark.parametrize("seconds", [2])
def test_an_endless_loop_resets_the_program_and_spares_its_neighbours(program, machine):
    before, looping, after = machine.call_each(program.function("misbehave"), [[0], [8], [0]])
    assert (before.value, looping.stop, after.value) == (41, "timeout", 41)
    assert looping.detail


@every_emulator
@pytest.mark.parametrize("killed", [True, False])
def test_a_caller_that_never_closes_leaves_no_emulator(
    program, emulator, killed, monkeypatch, tmp_path, own_temporary_folder
):
    backend = choose(emulator, monkeypatch)
    (tmp_path / "program.elf").write_bytes(program.data)
    script = (
        "import sys, degenbench_hw as hw\n"
        "machine = hw.load(hw.read_executable('program.elf'), sys.argv[1])\n"
        "print(flush=True); sys.stdin.read()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, backend],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": own_temporary_folder},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as caller:
        caller.stdout.readline()
        assert running(own_temporary_folder)
        if killed:
            caller.kill()
    wait_until(lambda: not running(own_temporary_folder))
    assert killed or (caller.returncode, os.listdir(own_temporary_folder)) == (0, [])


def test_the_example_of_the_manual(tmp_path, monkeypatch):
    source = """
    int unpack(const char *packed, int size, char *out, int room)
    {
        for (int n = 0; n < packed[0]; n++) out[n] = packed[1];
        return packed[0];
    }
    """
    monkeypatch.chdir(tmp_path)
    (tmp_path / "game.elf").write_bytes(build(source, "unpack").data)
    names = run_python("hw.md")
    outcome = names["outcome"]
    assert (names["typed"].result, names["typed"].values["out"]) == (2, b"zz\0\0")
    assert (outcome.int32, outcome.buffers[1]) == (3, b"aaa".ljust(64, b"\0"))


def test_unicorn_refuses_system_calls_and_counts_instructions_exactly(program):
    with load(program, instructions=6) as machine:
        assert "system call" in machine.call(program.function("system_call")).detail
        assert machine.call(program.function("clobber")).stop == "returned"
    with load(program, instructions=4) as machine:
        assert machine.call(program.function("clobber")).stop == "timeout"


def test_no_stray_value_hides_in_the_guards():
    program = build("void f(char *p, int size, int value) { p[size] = value; }", "f")
    calls = [(bytes([n]), 1, value) for value in range(256) for n in range(3)]
    with load(program) as machine:
        outcomes = machine.call_each(program.function("f"), calls)
        caught = {call[2] for call, outcome in zip(calls, outcomes, strict=True) if outcome.strays}
    assert len(caught) == 256


def test_coverage_follows_calls_and_strikes_only_the_ways_gone():
    source = """
    __attribute__((noipa)) int inner(volatile int *p, int n) { if (n == 7) *p = 1; return 0; }
    int f(volatile int *p, int n) { if (n < 0) return *p; return inner(p, n) + 1; }
    """
    program = build(source, "f")
    coverage = Coverage(program, program.function("f"))
    left = [
        len(coverage.missing) for _ in coverage.call_each((bytes(4), n) for n in (-1, -2, 0, 7))
    ]
    assert (coverage.total, left) == (4, [3, 3, 1, 0])


def test_wrong_calls_are_refused(program):
    function = program.function("crc")
    with load(program) as machine:
        with pytest.raises(UsageError, match="at most 32 doublewords"):
            machine.call(function, *range(33))
        with pytest.raises(UsageError, match="need a room of"):
            machine.call(function, bytes(70_000))
        with pytest.raises(UsageError, match="no segment holds"):
            machine.read(0x5000_0000, 4)
    with pytest.raises(UsageError, match="unknown back end 'quemu'"):
        load(program, "quemu")
    with pytest.raises(UsageError, match="needs the back end rpcs3"):
        load(program, attach="stub")
    with pytest.raises(UsageError, match="must stay free"):
        load(build("int f(void) { return 1; }", "f", "-Wl,-Ttext=0x8000000"))


@pytest.mark.parametrize(
    ("backend", "cure"), [("qemu", "apt-get install qemu-user"), ("rpcs3", "DEGENBENCH_RPCS3")]
)
def test_a_missing_emulator_is_unavailable(program, backend, cure, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("DEGENBENCH_RPCS3", raising=False)
    with pytest.raises(Unavailable, match=cure):
        load(program, backend)


def test_coverage_counts_as_count_instructions_does(program):
    crc, calls = program.function("crc"), [(bytes(n), n, bytes(n)) for n in (0, 7, 500, 7)]
    coverage = Coverage(program, crc, counting=True)
    counts = [coverage.executed for _ in coverage.call_each(calls)]
    assert counts == list(count_instructions(program, crc, calls))
    with pytest.raises(UsageError, match="counting=True"):
        _ = Coverage(program, crc).executed


def test_a_count_is_the_least_limit_that_a_call_meets_to_within_a_hundred(program):
    crc, call = program.function("crc"), (bytes(500), 500, bytes(500))
    (count,) = count_instructions(program, crc, [call])
    with load(program) as machine:
        outcomes = machine.call_each(crc, [call, call], instructions=[count - 100, count])
        assert [outcome.stop for outcome in outcomes] == ["timeout", "returned"]
