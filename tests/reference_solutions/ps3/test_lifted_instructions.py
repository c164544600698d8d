"""Each instruction that `lift` knows, against the emulator."""

import ctypes
import math
import struct

import pytest

from degenbench import UsageError
from degenbench.kit import Stream
from degenbench_hw import load
from degenbench_reference.ps3 import lift
from support.ppu import build, choose, for_this_machine

FROM_R6 = "std 6,0(7); lfd 0,0(7); fcfid 0,0"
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
    "addi 7,1,-16; std 4,0(7); lwarx 6,0,7; stwcx. 5,0,7; ld 7,0(7); add 6,6,7",
    "addi 7,1,-128; clrrdi 7,7,7; std 4,24(7); addi 6,7,5; dcbz 0,6; ld 6,24(7)",
    *("twne 4,4; tdlgt 5,5; li 7,3; twgti 7,3; tdllti 7,3", "mtvrsave 0"),
    *(
        f"std 4,-32(1); std 5,-24(1); addi 7,1,-32; lvx 1,0,7; lvsl 2,0,4; lvsr 3,4,5; {code}; "
        "addi 8,7,9; stvx 1,0,8; ld 6,-32(1); ld 7,-24(1); subf 6,6,7"
        for code in ("vperm 1,1,2,3", "vxor 1,1,2", "vor 1,1,3", "vand 1,1,3", "vmr 1,2")
    ),
]
# They get doubles in f1 to f3 and singles in f4 to f6, and leave f0.
FLOAT_INSTRUCTIONS = [
    *(f"{name} 0,1,2" for name in ("fadd", "fsub", "fmul", "fdiv")),
    *(f"{name}s 0,4,5" for name in ("fadd", "fsub", "fmul", "fdiv")),
    *(f"{name} 0,1,2,3" for name in ("fmadd", "fmsub", "fnmadd", "fnmsub", "fsel")),
    *(f"{name}s 0,4,5,6" for name in ("fmadd", "fmsub", "fnmadd", "fnmsub")),
    *(f"{name} 0,1" for name in ("fmr", "fneg", "fabs", "fnabs", "frsp", "fsqrt", "fcfid")),
    *("fsqrts 0,4", "fmul 0,1,2; fadd 0,0,3"),
    *(f"{name} 0,1; fcfid 0,0" for name in ("fctid", "fctidz")),
    *(f"{name} 0,1; stfiwx 0,0,7; lwa 6,0(7); {FROM_R6}" for name in ("fctiw", "fctiwz")),
    f"fcmpu 3,1,2; mfcr 6; rlwinm 6,6,16,28,31; {FROM_R6}",
    f"fcmpu 3,1,2; cmpw 3,6,6; mfcr 6; rlwinm 6,6,16,28,31; {FROM_R6}",
    f"stfd 1,0(7); lfs 0,0(7); stfs 0,8(7); lwz 6,8(7); {FROM_R6}",
    "mr 8,7; stfsu 4,4(8); lfsx 0,0,8",
]


def assembled(code):
    head = '.section .opd, \\"aw\\"; .globl f; f: .quad 1f, .TOC.@tocbase, 0; .text; 1:'
    return build(f'__asm__("{head} {code}; blr");', "f", "-maltivec")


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


def test_vectors_get_on_this_machine_the_bytes_that_they_get_on_the_emulator(tmp_path):
    instructions = [
        *(f"{name} 0,1,2" for name in ("vaddubm", "vsububm", "vavgub", "vadduhm", "vsubuhm")),
        *(f"vsldoi 0,1,2,{shift}" for shift in (0, 1, 15)),
        *(f"vspltis{width} 0,{value}" for width in "bhw" for value in (-16, -1, 15)),
        *("vspltb 0,2,13", "li 6,21; lvebx 0,4,6; vspltb 0,0,5"),
    ]
    steps = (f"{each}; stvx 0,0,3; addi 3,3,16" for each in instructions)
    program = assembled("; ".join(["lvx 1,0,4; li 6,16; lvx 2,4,6", *steps]))
    function, size = program.function("f"), 16 * len(instructions)
    lifted = for_this_machine(lift(program, function), tmp_path).routine
    memory = ctypes.create_string_buffer(size + 48)
    results = ctypes.addressof(memory) + 15 & -16
    with load(program) as machine:
        for data in (b"\xff" * 32, *map(Stream(b"vectors").bytes, [32] * 20)):
            ctypes.memmove(results + size, data, 32)
            lifted(ctypes.c_void_p(results), ctypes.c_void_p(results + size))
            due = machine.call(function, bytes(size), data).buffers[0]
            assert ctypes.string_at(results, size) == due


def test_floats_have_on_this_machine_the_bits_that_they_have_on_the_emulator(tmp_path, monkeypatch):
    before = "addi 7,1,-16; addi 3,3,-8; frsp 4,1; frsp 5,2; frsp 6,3"
    program = assembled(
        "; ".join([before, *(f"{each}; stfdu 0,8(3)" for each in FLOAT_INSTRUCTIONS)])
    )
    function, stream, count = program.function("f"), Stream(b"floats"), len(FLOAT_INSTRUCTIONS)
    source = lift(program, function, prototype="void f(void *, double, double, double)")
    lifted = for_this_machine(source, tmp_path, "-O2", "-march=native").f
    (signalling,) = struct.unpack(">d", bytes.fromhex("7fa00001 00000000"))
    edges = [0.0, -0.0, 0.1, 2.5, -3.5, 2.0**31, -(2.0**31) - 1, 2.0**63, 1e-40, 5e-324, 1e300]
    values = [*edges, signalling, -math.inf, math.nan, 1 / 3, -1 / 30]
    cases = [[stream.choice(values) for _ in range(3)] for _ in range(1000)]
    # unicorn converts a number that is too large to the smallest integer.
    with load(program, choose("qemu", monkeypatch)) as machine:
        outcomes = machine.call_each(function, ([bytes(8 * count), *three] for three in cases))
        for three, outcome in zip(cases, outcomes, strict=True):
            lifted(results := ctypes.create_string_buffer(8 * count), *map(ctypes.c_double, three))
            sides = (results.raw, outcome.buffers[0])
            texts = (map(repr, struct.unpack(f">{count}d", side)) for side in sides)
            rows = zip(FLOAT_INSTRUCTIONS, *texts, strict=True)
            assert [row for row in rows if row[1] != row[2]] == [], three


@pytest.mark.parametrize(
    "code", ["addo 3,4,5", "vaddfp 1,2,3", "mftb 3", "mtfsfi 7,1", "fadd. 1,2,3"]
)
def test_what_cannot_be_lifted_is_named(code):
    program = assembled(f"nop; {code}")
    with pytest.raises(UsageError, match=r"cannot lift \S+ at 0x10004"):
        lift(program, program.function("f"))
