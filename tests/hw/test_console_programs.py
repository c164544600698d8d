"""Imports, thread-local variables, constructors and globals, on every back end."""

import pytest

from degenbench import UsageError
from degenbench_hw import GuestFault, Imports, Prototype, load, read_executable
from support.console import console_program
from support.ppu import choose, every_backend

SOURCE = """
void *_sys_malloc(unsigned long); void _sys_free(void *); char *_sys_strcpy(char *, const char *);
int cellAsk(const char *, int); double cellScale(double, int); void cellUnknown(void);
__thread int own = 5;
int total = 100, ready;
__attribute__((constructor)) static void prepare(void) { ready = 9; }
__attribute__((constructor)) static void runtime(void) { total = 0; cellUnknown(); }
int bump(int n) { return own += n; }
int add(int n) { return total += n + ready; }
int scaled(int n) { return cellScale(1.5, n); }
int unknown(void) { cellUnknown(); return 1; }
int crash(void) { return *(volatile int *)16; }
int ask(const char *name)
{
    char *copy = _sys_strcpy(_sys_malloc(32), name);
    int answer = cellAsk(copy, 3);
    _sys_free(copy);
    return answer;
}
__attribute__((noinline)) void *malloc(unsigned long size)
{
    register long number __asm__("r11") = 348;
    __asm__ volatile("nop; nop; sc" : : "r"(number));
}
int *boxed(int n) { int *box = malloc(4); *box = n; return box; }
"""
IMPORTS = ("_sys_malloc", "_sys_free", "_sys_strcpy", "cellAsk", "cellScale", "cellUnknown")
STAND_INS = Imports(
    "int cellAsk(const char *name, int times); double cellScale(double x, int n);",
    {
        "cellAsk": lambda guest, name, times: len(guest.string(name)) * times,
        "cellScale": lambda guest, x, n: x * n,
    },
)


@pytest.fixture
def read(tmp_path):
    def read(**quirks):
        (tmp_path / "game.elf").write_bytes(console_program(SOURCE, *IMPORTS, **quirks))
        return read_executable(tmp_path / "game.elf")

    return read


@every_backend
def test_imports_threads_constructors_and_globals(read, emulator, monkeypatch):
    game = read()
    with load(game, choose(emulator, monkeypatch), imports=STAND_INS, seconds=120) as machine:
        asked = list(machine.call_each(game.function("ask"), [[b"abcd\0"], [b"x\0"]]))
        assert [each.value for each in asked] == [12, 3]
        assert [str(call) for call in asked[1].calls] == [
            "malloc(32)",
            "cellAsk(b'x', 3)",
            "free(32 allocated bytes)",
        ]
        assert machine.call(game.function("scaled"), 4).value == 6
        assert Prototype("int *f(int)").call(machine, game.function("boxed"), 8).result == 8
        assert [machine.call(game.function("bump"), 2).value for _ in range(2)] == [7, 9]
        assert "import cellUnknown" in machine.call(game.function("unknown")).detail
        assert machine.call(game.function("bump"), 2).value == 7

        assert ["import cellUnknown" in why for why in machine.run_constructors()] == [True]
        machine.watch("total")
        assert machine.call(game.function("add"), 1).globals == {"total": (110).to_bytes(4, "big")}
        assert machine.call(game.function("crash")).stop == "fault"
        unchanged = machine.call(game.function("add"), -9)
        assert (unchanged.value, unchanged.globals) == (100, {})


def test_an_address_gets_the_toc_that_a_psl1ght_entry_lacks(read):
    named, stripped = read(), read(stripped=True)
    assert stripped.function(named.function("add").address) == named.function("add")
    assert (stripped.pointer_bytes, read(sony=True).pointer_bytes) == (8, 4)


def test_a_name_in_a_section_that_is_not_loaded_hides_no_function(read):
    game = read(sony=True)
    with load(game) as machine:
        assert machine.call(game.function("repeated")).value == 77


def test_a_stripped_program_has_its_imports_found_by_their_hashes(read):
    places = {name: read().function(name).address for name in ("ask", "unknown", "boxed", "malloc")}
    game = read(stripped=True).with_symbols(places)
    with load(game, imports=STAND_INS) as machine:
        assert machine.call(game.function("ask"), b"ab\0").value == 6
        assert machine.call(game.function("boxed"), 1).stop == "returned"
        assert "import sysPrxForUser:0x" in machine.call(game.function("unknown")).detail


def test_a_replacement_can_fault_and_its_own_errors_are_raised(read):
    def refuse(guest, name, times):
        raise GuestFault("no") if guest.string(name) else KeyError("mine")

    game = read()
    with load(game, imports=Imports(functions={"cellAsk": refuse})) as machine:
        assert machine.call(game.function("ask"), b"a\0").detail == "no (in cellAsk)"
        assert "in strcpy" in machine.call(game.function("ask"), 16).detail
        with pytest.raises(KeyError, match="mine"):
            machine.call(game.function("ask"), b"\0")
        with pytest.raises(UsageError, match=r"set-up call .* did not return"):
            machine.set_up(game.function("crash"))
