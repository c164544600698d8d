"""Whole routines: lifted, and then run on this machine or held against the original."""

import ctypes
import re
import signal
import subprocess
import zlib
from functools import partial

import pytest

from degenbench import Sandbox, UsageError
from degenbench_hw import Prototype
from degenbench_kits.ps3 import diff_routines
from degenbench_reference.ps3 import lift
from support.console import console_program
from support.machine import cli, require_program
from support.ppu import build, for_this_machine, read_as_game

CRC = """
static const unsigned short weights[] = {3, 500, 60000};
__attribute__((noipa)) static unsigned step(unsigned s) { return s >> 1 ^ (s & 1) * 0xedb88320; }
long f(const unsigned char *bytes, int size, unsigned *out)
{
    unsigned sum = ~0u;
    for (int index = 0; index < 8 * size; index++)
        sum = step(index % 8 ? sum : sum ^ bytes[index / 8]);
    *out = ~sum;
    return -weights[size % 3];
}
"""
SWITCH = """
static int first[4] = {5, 6, 7, 8}, second[4] = {1, 2, 3, 4};
int f(int key, int how)
{
    first[key & 3]++;
    switch (how) {
    case 0: return key + 1;
    case 1: return key * 3;
    case 2: return second[key & 3]++;
    case 3: return key >> 2;
    case 4: return key - 77;
    case 5: return ~key;
    }
    return 0;
}
"""
LABELS = """
int f(int key, int how)
{
    static void *const labels[] = {&&add, &&halve, &&done};
    goto *labels[(unsigned)how % 3];
add: key += 9;
halve: key /= 2;
done: return key;
}
"""
POINTERS = """
static int twice(int x) { return 2 * x; }
static int weighed(int x) { static const short w[] = {3, 50, 700, 11}; return w[x & 3]; }
struct operation { const char *name; int (*apply)(int); };
struct operation operations[] = {{"twice", twice}, {"weighed", weighed}};
int f(int key, int how) { return operations[how & 1].apply(key) + operations[how & 1].name[2]; }
"""
FLOATS = """
static const float gains[] = {0.1f, -2.5f, 1e10f, 3};
int f(int key, int how) { return gains[how & 3] * (float)(key / 7.0) + 0.3; }
"""
ENDS = """
static const int before[8] = {1}, table[8] = {9, 8, 7, 6, 5, 4, 3, 2}, after[8] = {2};
const int *others[] = {before, after};
int f(int key, int how)
{
    for (const volatile int *p = table + 8; p != table + (how & 15) / 2 + (how & 1);)
        key = key * 31 + *--p;
    return key;
}
"""
BIASED = """
const short before[400] = {1}, lengths[4] = {3, 4, 5, 6};
__attribute__((noipa)) int look_up(const short *table, long index) { return table[index]; }
int f(int key, int how) { return look_up(lengths - 257, 257 + (how & 3)) + key; }
const short after[400] = {2};
"""
# The compiler finds these by their distances from the first.
NEIGHBOURS = """
int a[40], b[40], c[40], total;
__attribute__((noipa)) void other(void) { total++; }
int f(int key, int how)
{
    b[how & 31] += key, other(), c[key & 31] ^= 5;
    return b[3] + c[how & 31];
}
"""
LONG = f"""
volatile int v;
__attribute__((noipa)) int g(int x) {{ return x / 3; }}
int f(int key, int how)
{{
    for (; how & 3; how--)
        {("key = g(key), " + "v = key = key * 7 + (how ^ v), " * 80) * 10} v++;
    return key;
}}
"""
FONT = """
const unsigned char font[200000] = {[0 ... 199999] = 0x77};
int glyph(int n) { return font[n]; }
static const unsigned char small[] = {11, 22, 33, 44};
int f(int n) { return small[n & 3] + "text"[n & 3]; }
int peek(const unsigned char **p) { return **p; }
"""
LOGGED = """
void *malloc(unsigned long); void free(void *); int cellWrite(const char *, unsigned);
char *strchr(const char *, int);
__thread int calls = 40; int mode;
static int (*filter)(int);
static int flip(int byte) { return byte ^ mode; }
void start(int how) { mode = how; filter = flip; }
int put(const char *text)
{
    static const char vowels[] = "aeiou";
    char *line = malloc(600), *vowel = strchr(vowels, *text);
    unsigned size = 0;
    for (; text[size]; size++) line[size] = filter(text[size]);
    mode += cellWrite("log: ", 5) + cellWrite(line, size);
    free(line);
    return ++calls + (vowel ? vowel - vowels : -1);
}
"""
PUT = "int cellWrite(const char data[size], unsigned size); void start(int); int put(const char *);"
SONY_LIST = """
#define AT(type, pointer) ((type *)(unsigned long)(unsigned)(unsigned long)(pointer))
struct node { unsigned next; int value; };
__attribute__((noipa)) void add(unsigned place, int value) { *AT(int, place) += value; }
int f(unsigned node)
{
    int sum = 0;
    for (; node; node = AT(struct node, node)->next) add((long)&sum, AT(struct node, node)->value);
    return sum;
}
"""
NODES = "struct node { struct node *next; int value; }; int f(struct node *list);"


@pytest.fixture
def read(tmp_path):
    return partial(read_as_game, tmp_path)


@pytest.fixture
def diff(tmp_path):
    def diff(source, prototype, **options):
        (tmp_path / "mine.c").write_text(source)
        files, signature = (tmp_path / "game.elf", tmp_path / "mine.c"), Prototype(prototype)
        options = {"entry": signature.routine, "generate": 150, **options}
        return diff_routines(*files, signature=signature, sandbox=Sandbox(level="none"), **options)

    return diff


def run_here(source, main, folder):
    (folder / "main.c").write_text(f"{source}\n{main}")
    subprocess.run([require_program("cc", "gcc"), "-O1", "main.c", "-lm"], cwd=folder, check=True)
    return subprocess.run(["./a.out"], cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("level", ["-O0", "-Os"])
def test_a_routine_with_calls_and_tables_runs_on_this_machine(level, tmp_path):
    (tmp_path / "crc.elf").write_bytes(build(CRC, "f", level).data)
    result = cli("ps3", "lift", tmp_path / "crc.elf", "--entry", "f")
    decode = for_this_machine(result.stdout, tmp_path).decode
    out = ctypes.create_string_buffer(4)
    assert decode(b"hello", ctypes.c_uint64(5), out) == -60000
    assert out.raw == zlib.crc32(b"hello").to_bytes(4, "big")


@pytest.mark.parametrize("stripped", [False, True])
@pytest.mark.parametrize(
    ("source", "options"),
    [
        pytest.param(SWITCH, "-O2 -fjump-tables", id="table behind the jump"),
        pytest.param(SWITCH, "-O2 -fjump-tables -mno-relative-jumptables", id="table of addresses"),
        pytest.param(LABELS, "-O2", id="computed goto"),
        pytest.param(POINTERS, "-O2", id="function pointers"),
        pytest.param(POINTERS, "-O0 -mminimal-toc -mcmodel=small", id="second TOC"),
        pytest.param(FLOATS, "-O2", id="floats"),
        pytest.param(ENDS, "-O2 -fno-section-anchors", id="from the end of a table"),
        pytest.param(BIASED, "-O2 -fno-toplevel-reorder", id="from before a table"),
        pytest.param(BIASED, "-O0", id="from before a table, by subtraction"),
        pytest.param(NEIGHBOURS, "-O2", id="section anchors"),
    ],
)
def test_what_is_lifted_passes_diff(source, options, stripped, read, diff):
    function = (built := build(source, "f", *options.split())).function("f")
    # The count of sections is the last field but one of the header.
    program = read(built.data[:60] + bytes(2) + built.data[62:] if stripped else built.data)
    prototype = "int f(int key, int how)"
    lifted = lift(program, function, prototype=prototype)
    comparison = diff(lifted, prototype, entry=function.address)
    comparison.require()
    assert (comparison.skipped, comparison.coverage.missing) == (0, ())


def test_a_long_routine_is_split_into_parts(read, diff):
    program, prototype = read(build(LONG, "f").data), "int f(int key, int how)"
    lifted = lift(program, program.function("f"), prototype=prototype)
    assert len(re.findall(r"u64 part_\w+", lifted)) > 5
    diff(lifted, prototype, generate=20).require()


def test_only_the_data_in_reach_is_kept(read, tmp_path):
    program = read(console_program(FONT))
    small, large = (lift(program, program.function(name)) for name in ("f", "glyph"))
    assert len(small) < 20_000 < 800_000 < len(large)
    assert for_this_machine(small, tmp_path).routine(2) == 33 + ord("x")


@pytest.mark.parametrize("option", [{}, {"keep": ["font"]}, {"all_data": True}])
def test_data_that_was_not_kept_stops_the_program_and_is_named(option, read, tmp_path):
    program = read(console_program(FONT))
    address = dict(program.objects)["font"].address + 5000
    lifted = lift(program, program.function("peek"), prototype="int peek(void *)", **option)
    main = f"int main(void) {{ u8 p[8]; store64(p, {address}); return peek(p); }}"
    ended = run_here(lifted, main, tmp_path)
    if option:
        assert ended.returncode == 0x77
    else:
        assert ended.returncode == -signal.SIGSEGV
        assert f"data that was not kept ({address:#x})" in ended.stderr


def test_imports_globals_and_thread_variables_behave_as_the_originals(read, diff, tmp_path):
    program = read(console_program(LOGGED, "malloc", "free", "strchr", "cellWrite"))
    (tmp_path / "put.h").write_text(PUT)
    options = ("--entry", "put", "--prototype", tmp_path / "put.h", "--keep", "start")
    lifted = cli("ps3", "lift", tmp_path / "game.elf", *options).stdout
    options = {"imports": {"cellWrite": lambda guest, data, size: size}, "set_up": ["start(32)"]}
    diff(lifted, PUT, generate=40, **options).require()
    main = """
    int printf(const char *, ...);
    int32_t cellWrite(const char *data, uint32_t size) { return printf("%.*s", size, data); }
    int main(void) { start(32); return put("ice"); }
    """
    ended = run_here(lifted, main, tmp_path)
    assert (ended.stdout, ended.returncode) == ("log: ICE", 41 + 2)
    alone = lift(program, program.function("put"), prototype=PUT)
    assert "flip" in program.symbols
    assert f"at_{program.function('flip').address:x}:" not in alone


def test_an_import_without_a_symbol_is_called_by_its_library_and_hash(read, diff):
    source = "int cellPing(int); int f(int key) { return cellPing(key) + 1; }"
    address = read(console_program(source, "cellPing")).function("f").address
    program = read(console_program(source, "cellPing", stripped=True))
    lifted = lift(program, program.function(address), prototype="int f(int key)")
    assert re.search(r"int64_t sysPrxForUser_0x[0-9a-f]{8}\(", lifted)
    imports = {"cellPing": lambda guest, key: key // 2}
    diff(lifted, "int f(int key)", entry=address, imports=imports, generate=20).require()


def test_sonys_32_bit_pointers_work_in_diff_and_on_this_machine(read, diff, tmp_path):
    program = read(console_program(SONY_LIST, "puts", sony=True))
    lifted = lift(program, program.function("f"), prototype=NODES)
    diff(lifted, NODES).require()
    node = ctypes.create_string_buffer(bytes(4) + (1234).to_bytes(4, "big"))
    assert ctypes.addressof(node) >> 32
    assert for_this_machine(lifted, tmp_path).f(node) == 1234


def test_a_routine_calls_back_a_native_function_with_floats_and_many_arguments(tmp_path):
    numbers = "int a, int b, int c, int d, int e, int g, int h, short i"
    head = f"float f(double (*visit)(const char *, float, {numbers}), {numbers}, float x)"
    program = build(head + '{ return visit("key", x / 2, i, h, g, e, d, c, b, a) + 1; }', "f")
    lifted = for_this_machine(lift(program, program.function("f"), prototype=head), tmp_path).f
    kinds, seen = (ctypes.c_char_p, ctypes.c_float, *[ctypes.c_int] * 7, ctypes.c_short), []
    visit = ctypes.CFUNCTYPE(ctypes.c_double, *kinds)(lambda *values: seen.append(values) or 2.25)
    lifted.restype = ctypes.c_float
    assert lifted(visit, 1, 2, 3, 4, 5, 6, 7, -8, ctypes.c_float(3)) == 3.25
    assert seen == [(b"key", 1.5, -8, 7, 6, 5, 4, 3, 2, 1)]


def test_a_system_call_goes_to_a_function_of_the_callers(tmp_path):
    source = """long f(long x) {
        register long number __asm__("r11") = 141, value __asm__("r3") = x;
        __asm__ volatile("sc" : "+r"(value) : "r"(number));
        return value + 1;
    }"""
    program = build(source, "f")
    main = """
    u64 system_call(u64 number, u64 arguments[8]) { return number - arguments[0]; }
    int main(void) { return f(100); }
    """
    lifted = lift(program, program.function("f"), prototype="long f(long)")
    assert run_here(lifted, main, tmp_path).returncode == 42


def test_the_end_of_the_stack_is_named(tmp_path):
    program = build("int f(int n) { return n ? f(n - 1) / 2 + n : 0; }", "f")
    lifted = lift(program, program.function("f"), prototype="int f(int)")
    ended = run_here(lifted, "int main(void) { return f(100000); }", tmp_path)
    assert "the end of its stack" in ended.stderr


@pytest.mark.parametrize(
    ("entry", "options", "cause"),
    [
        ("f", {"keep": ["nothing"]}, "has no function 'nothing'"),
        ("f", {"keep": ["0x7000000"]}, "loads nothing at 0x7000000"),
        ("f", {"name": "a-b"}, "not the name of a C function"),
        ("f", {"prototype": "struct s { int x; }; int f(struct s)"}, "by value"),
        ("f", {"prototype": "int f(int, ...)"}, "a fixed list"),
        ("f", {"prototype": "int x;"}, "declares no function"),
        ("g", {}, "a call of printf, which is variadic"),
        ("printf", {}, "printf is an import"),
    ],
)
def test_a_wrong_call_is_named(entry, options, cause, read):
    source = 'int printf(); int f(int x) { return x; } int g(int x) { return printf("%d", x); }'
    program = read(console_program(source, "printf"))
    with pytest.raises(UsageError, match=cause):
        lift(program, program.function(entry), **options)
