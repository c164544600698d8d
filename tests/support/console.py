"""Programs of our own with the quirks of the PS3's two toolchains."""

import hashlib
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from degenbench_hw import COMPILER
from support.ppu import require_toolchain

_SUFFIX = bytes.fromhex("6759659904250490566427499489741a")
_SCRIPT = """
PHDRS { code PT_LOAD FLAGS(5); data PT_LOAD FLAGS(6); tls PT_TLS; prx 0x60000002; }
SECTIONS {
  . = 0x10000;
  .text : { *(.text .text.* .sfpr) } :code
  .rodata : { *(.rodata .rodata.*) }
  .prx : { *(.prx) } :code :prx
  . = ALIGN(0x10000);
  .opd : { *(.opd) } :data
  .ctors : { QUAD(-1) *(.init_array) QUAD(0) }
  .got : ALIGN(256) { *(.got .toc) }
  .data : { *(.data .data.*) }
  .tdata : { *(.tdata) } :data :tls
  .tbss : { *(.tbss) }
  .bss : { *(.bss COMMON) } :data
  /DISCARD/ : { *(.eh_frame .note*) }
}
"""
_STUB = """
    .section .opd, "aw"
    .globl {name}
    .type {name}, @function
{name}: .quad .{name}, .TOC.@tocbase, 0
    .text
.{name}: li 12, 0
    oris 12, 12, (slots + {offset})@ha
    lwz 12, (slots + {offset})@l(12)
    lwz 0, 0(12)
    lwz 2, 4(12)
    mtctr 0
    bctr
"""
_TABLES = """
    .text
start: blr
    .data
    .balign 4
    .globl entry
entry: .long start, {toc}
slots: .long {slots}
    .section .rodata
library: .string "sysPrxForUser"
    .balign 4
nids: .long {nids}
table: .byte 44, 0, 0, 1, 0, 9
    .short {count}
    .long 0, 0, library, nids, slots, 0, 0, 0, 0
    .section .prx, "a"
    .long 40, 0x1b434cec, 0, 0, 0, 0, table, table + 44, 0, 0
    .section .sceNames, ""
    .globl repeated
repeated: .long 0
    .text
.repeated: li 3, 77
    blr
"""


@cache
def console_program(source, *imports, sony=False, stripped=False):
    """The bytes of an ELF. Sony's pointers have 32 bits, so such a source spells them as integers.

    PSL1GHT's entry has its code in place of a TOC, and its table does not count the imports.
    """
    require_toolchain()
    nids = (hashlib.sha1(name.encode() + _SUFFIX).digest()[3::-1].hex() for name in imports)
    tables = _TABLES.format(
        toc="toc_pointer" if sony else "start",
        slots=", ".join([*(f".{name}" for name in imports), "0"]),
        nids=", ".join([*(f"0x{nid}" for nid in nids), "0"]),
        count=len(imports) * sony,
    )
    stubs = "".join(_STUB.format(name=name, offset=4 * n) for n, name in enumerate(imports))
    with tempfile.TemporaryDirectory() as folder:
        script = f"{_SCRIPT}\ntoc_pointer = ADDR(.got) + 0x8000;"
        for name, text in {"a.c": source, "b.s": stubs + tables, "link.ld": script}.items():
            Path(folder, name).write_text(text)
        options = "-O2 -w -mcpu=970 -maltivec -fno-builtin -fno-pie -fno-stack-protector -static"
        linking = ["-nostdlib", "-Tlink.ld", "-Wl,-e,entry,--build-id=none", *["-s"] * stripped]
        subprocess.run(
            [COMPILER.name, *options.split(), *linking, "a.c", "b.s"], cwd=folder, check=True
        )
        return Path(folder, "a.out").read_bytes()
