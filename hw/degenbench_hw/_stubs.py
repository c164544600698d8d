"""The files through which compiled C can call imports, as a console program does."""

import re
from collections.abc import Iterable

from degenbench_hw import _libc
from degenbench_hw._elf import SLOT_SUFFIX

OPTIONS = ("imports/stubs.s", "-isystem", "imports")

# The toolchain has these itself.
_BUILT_IN = {"memcpy", "memmove", "memset", "memcmp", "strlen"}
# Weak, so that the source may bring its own. The linker drops those that are not called.
_STUB = """
	.section .opd, "aw"
	.balign 8
	.weak {name}
	.type {name}, @function
{name}:	.quad .L{name}, .TOC.@tocbase, 0
	.section .text.{name}, "ax"
	.balign 4
.L{name}:
	lis 11, {slot}@ha
	lwz 11, {slot}@l(11)
	lwz 11, 0(11)
	mtctr 11
	bctr
	.section .data.{name}, "aw"
	.balign 4
{slot}:	.long 0
"""


def stub_files(names: Iterable[str]) -> dict[str, str]:
    """By their paths: a stub for each name, and the headers that declare libc's."""
    usable = sorted({n for n in names if re.fullmatch(r"[A-Za-z_]\w*", n, re.ASCII)} - _BUILT_IN)
    header = f"#include <stddef.h>\n{_libc.LISTED}"
    return {
        OPTIONS[0]: "".join(_STUB.format(name=name, slot=name + SLOT_SUFFIX) for name in usable),
        "imports/stdlib.h": header,
        "imports/stdio.h": header,
    }
