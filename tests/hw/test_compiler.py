import shutil

import pytest

from degenbench import Sandbox, Unavailable
from degenbench_hw import COMPILER, CompileError, compile_c, load
from degenbench_hw._plain_c import objection
from support.machine import require
from support.ppu import build, require_toolchain

OWN = Sandbox(level="none")
FUNCTION = "\nint f(void) { return 1; }\n"


@pytest.fixture(autouse=True)
def _toolchain():
    require_toolchain()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ('#define JOIN(a, b) a##b\nJOIN(__as, m__)("nop");', "inline assembly"),
        ('a\\\nsm("nop");', "inline assembly"),
        ('int x __asm("y");', "inline assembly"),
        ('#define S __section__\nint x __attribute((used, S(".text")));', "attribute section"),
        ('[[gnu::section(".text")]] int x;', "attribute section"),
        ('int x __attribute__((section\n#pragma x\n(".text")));', "attribute section"),
        ('int g(void) __attribute__((alias("f")));', "attribute alias"),
        ('char *s = R"(")"; asm("nop"); char *t = R"(")";', "raw string"),
        ("#include <stdio.h>", r"mine.c:1:10: fatal error: stdio.h"),
        ("int g(void); int (*volatile p)(void) = g;\n#define return return p() +", "undefined"),
        ('#pragma GCC error "\\x1b[2J"', r"\\x1b\[2J"),
        ("static int f(void);", "defines no function f"),
        ("const int f[] = {0x4e800020};\n#define f g", "defines no function f"),
    ],
)
def test_what_is_not_plain_c_is_refused(source, cause):
    with pytest.raises(CompileError, match=cause):
        compile_c(source + FUNCTION, "f", name="mine.c", sandbox=OWN)


@pytest.mark.parametrize(
    "source",
    [
        b'char *s = "asm(\\"section\\") R"; char c = \'"\'; int chasm, asm_free;',
        b"__attribute__((packed)) int section(int alias); int n = a[b[section(1)]];",
        b"struct { int section; } __attribute__((aligned(sizeof section))) x;",
        b'# 1 "asm.c"\nint x;',
    ],
)
def test_harmless_mentions_pass(source):
    assert objection(source) == ""


def test_the_string_functions_and_the_compilers_own_helpers_work():
    source = """
    #include <limits.h>
    #include <stdbool.h>
    #include <string.h>
    long f(char *p, char *q, int n)
    {
        memmove(p + 1, p, n), memmove(p + 5, p + 6, n), memcpy(q, p, n), memset(q + n, '-', n);
        memmove(p, q, n - 3), memcpy(p, q, n - 3), memset(p, 0, n - 3);
        return 1000 * strlen(q) + 100 * (memcmp(p, q, n) == 0) + 10 * (memcmp(p, q, n + 1) > 0)
            + __builtin_popcount(n + INT_MIN) + memcmp(p, p + 2, n - 3);
    }
    """
    program = build(source, "f", "-Os")
    with load(program) as machine:
        outcome = machine.call(program.function("f"), b"abcdefghij", bytes(8), 3)
    assert (outcome.value, outcome.buffers) == (6113, (b"aabceghiij", b"aab---\0\0"))


def test_the_compiler_sees_no_file_outside_the_sandbox(isolation, tmp_path):
    (tmp_path / "answer.c").write_text(FUNCTION)
    source = f'#include "{tmp_path}/answer.c"'
    assert compile_c(source, "f", sandbox=OWN).function("f")
    try:
        assert compile_c(FUNCTION, "f", sandbox=Sandbox(level=isolation)).function("f")
    except Unavailable as error:
        require(False, str(error))
    with pytest.raises(CompileError, match=r"answer\.c"):
        compile_c(source, "f", sandbox=Sandbox(level=isolation))


def test_a_compiler_that_the_machine_kills_is_unavailable(tmp_path, monkeypatch):
    (killed := tmp_path / COMPILER.name).write_text("#!/bin/sh\nkill -s KILL $$\n")
    killed.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    with pytest.raises(Unavailable, match="cannot run in the sandbox"):
        compile_c(FUNCTION, "f", sandbox=OWN)


def test_a_source_cannot_blame_the_machine():
    with pytest.raises(CompileError, match="No space left"):
        compile_c("#error No space left on device", "f", sandbox=OWN)


def test_a_missing_compiler_is_unavailable(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name, path=None: None)
    with pytest.raises(Unavailable, match="apt-get install gcc-powerpc64-linux-gnu"):
        compile_c(FUNCTION, "f")
