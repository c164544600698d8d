"""`ps3 diff` on what a decompilation meets: prototypes, state, imports and rare branches."""

import pytest

from degenbench import Sandbox, Unavailable
from degenbench_hw import Outcome, Prototype, Signature, Tolerance, compare, load, read_executable
from degenbench_kits.ps3 import diff_routines
from support.console import console_program
from support.machine import cli, cli_json
from support.ppu import build, choose, every_backend

LOGGED = """
void *malloc(unsigned long); void free(void *); int cellWrite(const char *, unsigned);
int written, mode;
void start(int how) { mode = how; }
int put(const char *text)
{
    char *line = malloc(600);
    unsigned size = 0;
    for (; text[size]; size++) line[size] = text[size] ^ mode;
    written += cellWrite(line, size);
    free(line);
    return size;
}
"""
PUT = "int cellWrite(const char data[size], unsigned size); int put(const char *text);"
SWITCH = """
int pick(unsigned key, int how)
{
    switch (how) {
    case 10: return key + 1;
    case 11: return key * 3;
    case 12: return key == 0x5eedf00d ? 7 : key ^ 9;
    case 13: return key >> 2;
    case 14: return key - 77;
    case 15: return ~key;
    }
    return 0;
}
"""


@pytest.fixture
def diff(tmp_path):
    def diff(original, source, prototype, **options):
        (tmp_path / "game.elf").write_bytes(original)
        (tmp_path / "mine.c").write_text(source)
        prototype = Prototype(prototype) if isinstance(prototype, str) else prototype
        options = {"signature": prototype, "sandbox": Sandbox(level="none"), **options}
        entry = options.pop("entry", prototype.routine)
        return diff_routines(tmp_path / "game.elf", tmp_path / "mine.c", entry, **options)

    return diff


@pytest.fixture
def put(diff):
    def put(source, generate=60, **options):
        original = console_program(LOGGED, "malloc", "free", "cellWrite")
        options = {"imports": {"cellWrite": lambda guest, data, size: size}, **options}
        return diff(original, source, PUT, set_up=["start(32)"], generate=generate, **options)

    return put


@every_backend
def test_set_up_globals_and_imports_on_every_back_end(put, emulator, monkeypatch):
    options = {"backend": choose(emulator, monkeypatch), "generate": 4, "seconds": 120}
    put(LOGGED, **options).require()
    assert put(LOGGED.replace("free(line);", ""), **options).difference.aspects == ("calls",)


@pytest.mark.parametrize(
    ("old", "new", "aspects", "after"),
    [
        ("^ mode", "^ 0", ("calls",), 0),
        ("written +=", "written -=", ("written",), 0),
        ("written +=", "written =", ("written",), 1),
    ],
)
def test_state_and_calls_are_part_of_the_outcome(put, old, new, aspects, after):
    found = put(LOGGED.replace(old, new)).difference
    assert (found.aspects, min(found.after, 1)) == (aspects, after)


def test_a_changed_global_needs_a_counterpart(put, tmp_path):
    renamed = LOGGED.replace("written", "sum")
    lacking = put(renamed)
    assert (lacking.outcome, lacking.unmatched) == ("failed", ("written",))
    address = read_executable(tmp_path / "game.elf").variables["written"].address
    assert put(renamed, ignore=["written"])
    assert put(renamed, globals={"sum": hex(address)})
    assert put(LOGGED.replace("written", f"DAT_{address:08x}"))
    assert not put(renamed.replace("+=", "^="), globals={"sum": "written"})


def test_a_set_up_call_can_make_the_state_that_a_routine_gets(diff):
    source = """void *calloc(unsigned long, unsigned long);
    int *make(int first) { int *sum = calloc(1, 4); *sum = first; return sum; }
    int add(int *sum, signed char n) { return *sum += n; }"""
    original, options = console_program(source, "calloc"), {"set_up": ["state = make(5)"]}
    prototype = "struct sum; int add(struct sum *state, signed char n)"
    assert diff(original, source, prototype, generate=50, **options)
    assert not diff(original, source.replace("= first", "= 0"), prototype, generate=50, **options)


def test_a_rare_case_of_a_jump_table_is_found_and_counted(diff):
    original, prototype = console_program(SWITCH), "int pick(unsigned key, int how)"
    reach = diff(original, SWITCH, prototype).coverage
    assert (reach.covered, reach.missing) == (reach.total, ())
    assert reach.total >= 8
    found = diff(original, SWITCH.replace("? 7", "? 8"), prototype).difference
    assert Prototype(prototype).values_for(found.shrunk) == {"key": 0x5EEDF00D, "how": 12}


def test_a_branch_that_only_the_candidate_has_is_found(diff):
    wrong = SWITCH.replace("switch", "if (key == 123456789) return 5; switch")
    assert not diff(console_program(SWITCH), wrong, "int pick(unsigned key, int how)")


def test_sonys_32_bit_pointers_meet_the_candidates_64_bit_ones(diff):
    original = console_program(
        """struct node { unsigned next; int value; };
        int sum(struct node *at)
        { int n = 0; for (; at; at = (void *)(long)at->next) n += at->value++; return n; }""",
        sony=True,
    )
    source = """struct node { struct node *next; long value; };
    long sum(struct node *at)
    { long n = 0; for (; at; at = at->next) n += at->value++; return n; }"""
    diff(original, source, source, generate=100).require()
    found = diff(original, source.replace("at = at->next", "at = 0"), source).difference
    assert "at" in found.aspects


def test_floats_differ_unless_a_tolerance_allows_it(diff):
    original = console_program("float third(float x) { return x / 3; }")
    source, text = "float third(float x) { return x * (1.0f / 3); }", "float third(float x)"
    assert not diff(original, source, text)
    assert diff(original, source, Prototype(text, tolerance=Tolerance(ulps=1)))


def test_a_routine_that_mostly_crashes_is_not_shown_to_be_the_same(tmp_path):
    source = "int f(const char *data, int size) { return size > 2 ? *(volatile int *)16 : 0; }"
    (tmp_path / "game.elf").write_bytes(console_program(source))
    (tmp_path / "mine.c").write_text("int f(void) { return 0; }")
    files = (tmp_path / "game.elf", tmp_path / "mine.c", "--entry", "f")
    result = cli("ps3", "diff", *files, "--arguments", "input,size")
    assert result.returncode == 3
    assert "read of unmapped memory" in result.stdout
    assert "1 of the routine's 2 branch directions" in result.stdout


@pytest.mark.parametrize("every", [150, 20])
def test_a_difference_that_does_not_come_again_is_the_emulators(monkeypatch, every):
    program, signature = build("int f(void) { return 1; }", "f"), Signature(arguments=["input"])
    function, seen = program.function("f"), set()
    with load(program) as one, load(program) as other:

        def unsteady(frames, run=other._run):
            for outcome in run(frames):
                is_fluke = outcome.buffers not in seen and outcome.buffers[0][0] % every == 7
                seen.add(outcome.buffers)
                yield Outcome("timeout") if is_fluke else outcome

        monkeypatch.setattr(other, "_run", unsteady)
        sides = ((one, function), (other, function), signature, [bytes([n]) for n in range(200)])
        if every == 20:
            with pytest.raises(Unavailable, match="not steady"):
                compare(*sides)
        else:
            assert (comparison := compare(*sides)).ok
            assert comparison.compared == 200


def test_the_command_takes_files_of_declarations_and_replacements(tmp_path):
    (tmp_path / "game.elf").write_bytes(console_program(LOGGED, "malloc", "free", "cellWrite"))
    (tmp_path / "mine.c").write_text(LOGGED.replace("+= cellWrite", "+= 2 * cellWrite"))
    header = f"#include <stdio.h>\n/* é */\nextern int written;\n{PUT}".replace("\n", "\r\n")
    (tmp_path / "put.h").write_text(header, encoding="utf-8-sig")
    (tmp_path / "imports.py").write_text("def cellWrite(guest, data, size):\n    return 21\n")
    arguments = ("game.elf", "mine.c", "--entry", "put", "--prototype", "put.h")
    arguments += ("--imports", "imports.py", "--set-up", "start(1)", "--value", 'text="ab"')
    arguments += ("--generate", 5)
    code, document = cli_json("ps3", "diff", *arguments, cwd=tmp_path)
    assert (code, document["difference"]["parts"]) == (
        1,
        [{"path": "written", "original": 21, "candidate": 42}],
    )
    assert "put(text=ab)" in cli("ps3", "diff", *arguments, cwd=tmp_path).stdout
