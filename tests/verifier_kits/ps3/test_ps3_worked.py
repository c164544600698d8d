"""The answers to the worked questions, held against GCC and QEMU."""

import re
import subprocess

from support.machine import require_program
from support.worked import asked, dumped, last_line, number_after, numbers

START = """
.abiversion 2
.globl _start
_start: lis r30,out@ha; addi r30,r30,out@l; mr r31,r30
"""
END = """
li r0,4; li r3,1; mr r4,r30; subf r5,r30,r31; sc; li r0,1; li r3,0; sc
.bss
.balign 16
out: .space 65536
"""
# The callee takes r3 to r10 and the rest of the save area for one argument, and prints it.
CALLEE = """
struct area { char bytes[512]; };
static void call(long number, long a, void *b, long c) {
    asm volatile("mr 0,%0; mr 3,%1; mr 4,%2; mr 5,%3; sc" :: "r"(number), "r"(a), "r"(b), "r"(c)
                 : "r0", "r3", "r4", "r5", "r6", "r7", "r8", "ctr", "cr0", "memory");
}
static void print(struct area area) { call(4, 1, &area, sizeof area); }
void *volatile callee = print;
"""


def output_of(source, *options):
    gcc = require_program("powerpc64-linux-gnu-gcc", "gcc-powerpc64-linux-gnu")
    subprocess.run([gcc, "-nostdlib", "-static", *options, source], cwd=source.parent, check=True)
    qemu = require_program("qemu-ppc64", "qemu-user")
    return subprocess.check_output([qemu, source.parent / "a.out"])


def results(tmp_path, pieces):
    """Each piece of code stores its result, of up to 16 bytes, at r31."""
    (tmp_path / "x.s").write_text(START + "\naddi r31,r31,16\n".join([*pieces, END]))
    data = output_of(tmp_path / "x.s", "-mabi=elfv2", "-Wa,-mregnames,-maltivec")
    return [data[at : at + 16] for at in range(0, len(data), 16)]


def beside(data):
    """Code that leaves the address of these bytes in r9."""
    return (
        f"b 2f\n.balign 16\n1: .byte {','.join(map(str, data))}\n2: lis r9,1b@ha; addi r9,r9,1b@l\n"
    )


def test_gcc_agrees_on_the_arguments(tmp_path):
    questions, calls = asked("ps3", "arguments", 30), ""
    for (block,), prompt, _ in questions:
        types, parameters = re.fullmatch(r"(?s)(.*)R f\((.*)\);", block).groups()
        names = re.search("bytes (.*) at the", prompt)[1].split(", ")
        calls += f"{{ {types} static {parameters.replace(',', '; static')};"
        calls += "".join(f"{name} = {0xA1 + n};" for n, name in enumerate(names))
        calls += f"((R (*)({parameters})) callee)(p, q, s, t, u, v, w, x); }}\n"
    (tmp_path / "x.c").write_text(f"{CALLEE} void _start(void) {{ {calls} call(1, 0, 0, 0); }}")
    data = output_of(tmp_path / "x.c", "-mabi=elfv1", "-maltivec", "-mabi=altivec", "-Wno-psabi")
    for case, (_, _, right) in enumerate(questions):
        places = (
            second - 48 if first == 1 else 8 * (first - 3) + second
            for first, second in map(numbers, right.split(", "))
        )
        assert [data[512 * case + it] for it in places] == [0xA1, 0xA2, 0xA3, 0xA4]


def test_qemu_agrees_on_the_floats(tmp_path):
    questions, pieces = asked("ps3", "floats", 40), []
    for (start, code), prompt, _ in questions:
        loads = beside(bytes.fromhex(re.sub(r"f\d = ", "", start)))
        loads += "".join(f"lfs f{n + 1},{4 * n}(r9)\n" for n in range(8))
        loads += f"mtfsfi 7,{number_after('RN is', prompt)}\n"
        first, *others = (f"mr r3,r31; {line}" for line in code.splitlines())
        pieces += [loads + first, *others]
    found = [each[:4].hex() for each in results(tmp_path, pieces)]
    assert found == [word for _, _, right in questions for word in right.split(", ")]


def test_qemu_agrees_on_the_vectors(tmp_path):
    questions, pieces, due = asked("ps3", "vectors", 40), [], []
    for (start, code), prompt, right in questions:
        loads = "".join(
            f"{beside(bytes.fromhex(value))}lvx {name},0,r9\n"
            for name, value in re.findall(r"(v\d) = (.*)", start)
        )
        first, *others = (f"stvx {n},0,r31" for n in range(4, 12))
        pieces += [f"{loads}.byte {','.join(map(str, dumped(code)))}\n{first}", *others]
        due += [(number_after("bytes", last_line(prompt)), word) for word in right.split(", ")]
    for vector, (at, word) in zip(results(tmp_path, pieces), due, strict=True):
        assert vector[at : at + 4].hex() == word
