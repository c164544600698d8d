import ctypes
import struct
import subprocess
import zlib

import pytest

from degenbench import UsageError
from degenbench.kit import Stream
from degenbench_hw import load
from degenbench_reference.ps3 import lift
from support.machine import cli, require_program
from support.ppu import build

RECORDING = (
    *("add", "addc", "adde", "subf", "subfc", "subfe", "mullw", "mulld", "mulhdu", "mulhd"),
    *("and", "andc", "or", "orc", "xor", "nand", "nor", "eqv"),
    *("slw", "srw", "sld", "srd", "sraw", "srad"),
)
UNARY = ("neg", "addze", "addme", "subfze", "subfme", "extsb", "extsh", "extsw", "cntlzw", "cntlzd")
INSTRUCTIONS = [
    *(f"{name}. 6,4,5" for name in RECORDING),
    *(f"{name} 6,4" for name in (*UNARY, "mr", "mr.", "not")),
    *(f"{name} 6,4,-77" for name in ("addi", "addis", "addic", "addic.", "subfic", "mulli")),
    *(f"{name} 6,4,0x8421" for name in ("andi.", "andis.", "ori", "oris", "xori", "xoris")),
    *(f"{name} 6,4,5; clrldi 6,6,32" for name in ("mulhw", "mulhwu")),
    *(f"ori 7,5,2; {name} 6,4,7; clrldi 6,6,32" for name in ("divw", "divwu", "divd", "divdu")),
    *(f"{name} 6,4,{rest}" for name in ("rlwinm", "rlwimi.") for rest in ("5,3,20", "31,28,2")),
    *(
        f"{name} 6,4,{rest}"
        for name in ("rldicl", "rldicr", "rldic.", "rldimi")
        for rest in ("3,40", "45,33")
    ),
    *("rlwnm 6,4,5,2,29", "rldcl 6,4,5,35", "rldcr 6,4,5,9", "srawi 6,4,7", "sradi 6,4,39"),
    *("li 6,-5", "lis 6,-32768", "lis 6,0x1234"),
    *(f"{name} 0,4,5" for name in ("cmpw", "cmplw", "cmpd", "cmpld")),
    *("cmpwi 0,4,-1", "cmpdi 0,4,-1", "cmplwi 0,4,0xffff", "cmpldi 0,4,0x8000"),
    *(
        f"cmpd 7,4,5; cmpw 1,5,4; cr{name} 1,28,5"
        for name in ("and", "or", "xor", "nand", "nor", "eqv", "andc", "orc")
    ),
    *("cmpd 6,4,5; mcrf 0,6", "mtcrf 0x80,4", "mtocrf 2,5; mfocrf 6,2; rlwinm 6,6,0,24,27"),
    *(f"std 4,-16(1); {name} 6,-12(1)" for name in ("lbz", "lhz", "lha", "lwz", "lwa")),
    *(f"std 4,-16(1); addi 7,1,-16; {name} 6,0,7" for name in ("lhbrx", "lwbrx", "lhax", "ldx")),
    *(
        f"std 4,-16(1); li 7,-14; {name} 5,1,7; ld 6,-16(1)"
        for name in ("stbx", "sthbrx", "stwbrx", "sthx")
    ),
    "addi 7,1,-24; stdu 4,8(7); lhau 6,2(7); subf 7,1,7; add 6,6,7",
    "li 7,5; mtctr 7; 3: add 6,6,4; bdnz 3b; mfctr 7; add 6,6,7",
]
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


def assembled(code):
    head = '.section .opd, \\"aw\\"; .globl f; f: .quad 1f, .TOC.@tocbase, 0; .text; 1:'
    return build(f'__asm__("{head} {code}; blr");', "f")


def for_this_machine(source, tmp_path):
    (tmp_path / "lifted.c").write_text(source)
    compiler = require_program("cc", "gcc")
    subprocess.run(
        [compiler, "-shared", "-fPIC", "-o", "lifted.so", "lifted.c"], cwd=tmp_path, check=True
    )
    return ctypes.CDLL(str(tmp_path / "lifted.so"))


def test_each_instruction_does_on_this_machine_what_it_does_on_the_emulator(tmp_path):
    # Each starts from a known carry and condition, and leaves r6, the carry and cr0.
    before = "addc 6,5,4; cmpd 0,5,5; crclr 3"
    after = "stdu 6,8(3); li 7,0; addze 7,7; mfcr 8; rlwimi 7,8,0,0,2; stdu 7,8(3)"
    program = assembled(
        "addi 3,3,-8; " + "; ".join(f"{before}; {each}; {after}" for each in INSTRUCTIONS)
    )
    function, stream, size = program.function("f"), Stream(b"lift"), 16 * len(INSTRUCTIONS)
    lifted = for_this_machine(lift(program, function), tmp_path).routine
    edges = [0, 1, 31, 32, 63, 64, 2**31 - 1, 2**31, 2**32 - 1, 2**63 + 1, 2**64 - 1]
    values = [*edges, *(stream.between(0, 2**64 - 1) for _ in range(6))]
    with load(program) as machine:
        for pair in ((first, second) for first in values for second in values):
            lifted(results := ctypes.create_string_buffer(size), *map(ctypes.c_uint64, pair))
            sides = (results.raw, machine.call(function, bytes(size), *pair).buffers[0])
            rows = zip(
                INSTRUCTIONS, *(struct.iter_unpack("16s", side) for side in sides), strict=True
            )
            assert [name for name, ours, theirs in rows if ours != theirs] == [], pair


@pytest.mark.parametrize("level", ["-O0", "-Os"])
def test_a_routine_with_calls_and_tables_runs_on_this_machine(level, tmp_path):
    (tmp_path / "crc.elf").write_bytes(build(CRC, "f", level).data)
    result = cli("ps3", "lift", tmp_path / "crc.elf", "--entry", "f")
    decode = for_this_machine(result.stdout, tmp_path).decode
    out = ctypes.create_string_buffer(4)
    assert decode(b"hello", ctypes.c_uint64(5), out) == -60000
    assert out.raw == zlib.crc32(b"hello").to_bytes(4, "big")


@pytest.mark.parametrize("code", ["fadd 1,2,3", "sc", "bctrl", "lfd 1,0(3)", "addo 3,4,5"])
def test_what_cannot_be_lifted_is_named(code):
    program = assembled(f"nop; {code}")
    with pytest.raises(UsageError, match=r"cannot lift .* at 0x10004"):
        lift(program, program.function("f"))
