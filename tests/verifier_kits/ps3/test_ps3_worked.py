"""The answers to the worked questions, held against GNU as and QEMU."""

import re
import subprocess

from support.machine import require_program
from support.worked import asked, dumped, last_line, number_after

START = """
.abiversion 2
.globl _start
_start: lis r30,out@ha; addi r30,r30,out@l; mr r31,r30
"""
END = """
li r0,4; li r3,1; mr r4,r30; subf r5,r30,r31; sc; li r0,1; li r3,0; sc
.bss
.balign 16
out: .space 4096
"""


def results(tmp_path, pieces):
    """Each piece of code stores its result, of up to 16 bytes, at r31."""
    (tmp_path / "x.s").write_text(START + "\naddi r31,r31,16\n".join([*pieces, END]))
    gcc = require_program("powerpc64-linux-gnu-gcc", "gcc-powerpc64-linux-gnu")
    options = ["-nostdlib", "-static", "-mabi=elfv2", "-Wa,-mregnames,-maltivec"]
    subprocess.run([gcc, *options, "x.s"], cwd=tmp_path, check=True)
    data = subprocess.check_output([require_program("qemu-ppc64", "qemu-user"), tmp_path / "a.out"])
    return [data[at : at + 16] for at in range(0, len(data), 16)]


def beside(data):
    """Code that leaves the address of these bytes in r9."""
    return (
        f"b 2f\n.balign 16\n1: .byte {','.join(map(str, data))}\n2: lis r9,1b@ha; addi r9,r9,1b@l\n"
    )


def test_qemu_agrees_on_the_integers(tmp_path):
    questions, pieces = asked("ps3", "integers", 40), []
    for (start, code), prompt, _ in questions:
        loads = (
            f"{beside(bytes.fromhex(value))}ld {name},0(r9)\n"
            for name, value in re.findall(r"(r\d) = 0x(\w+)", start)
        )
        pieces.append(f"{''.join(loads)}{code}\nstd r{number_after('in r', prompt)},0(r31)")
    assert [each[:8].hex() for each in results(tmp_path, pieces)] == [q[2] for q in questions]


def test_qemu_agrees_on_the_vectors(tmp_path):
    questions, pieces = asked("ps3", "vectors", 40), []
    for (start, code), prompt, _ in questions:
        loads = (
            f"{beside(bytes.fromhex(value))}lvx {name},0,r9\n"
            for name, value in re.findall(r"(v\d) = (.*)", start)
        )
        pieces.append(f"{''.join(loads)}{code}\nstvx {number_after('of v', prompt)},0,r31")
    for vector, (_, prompt, right) in zip(results(tmp_path, pieces), questions, strict=True):
        assert vector[number_after("bytes", last_line(prompt)) :][:4].hex(" ") == right


def test_qemu_agrees_on_the_routines(tmp_path):
    questions = asked("ps3", "words", 40)
    pieces = [
        f"{beside(dumped(block))}li r3,{number_after('r3 =', prompt)}; bl 1b; std r3,0(r31)"
        for (block,), prompt, _ in questions
    ]
    found = [int.from_bytes(each[:8], "big", signed=True) for each in results(tmp_path, pieces)]
    assert found == [int(right) for _, _, right in questions]
