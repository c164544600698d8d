"""The guest's side of a call, assembled here so that running an ELF needs no toolchain."""

import struct
from dataclasses import dataclass

from degenbench_hw import _layout as at

_ADDI, _ADDIS, _LFD, _STFD, _LD, _STD = 14, 15, 50, 54, 58, 62
# The low bit of a doubleword's displacement makes the access update its base register.
_NEXT_WORD = 8 | 1
_NOP, _BCTR, _BCTRL, _BLR = 0x6000_0000, 0x4E80_0420, 0x4E80_0421, 0x4E80_0020
_BRANCH, _LVX, _STVX = 0x4800_0000, 0x7C00_00CE, 0x7C00_01CE
_MTCTR, _MTCR, _MFCR, _CMPD = 0x7C09_03A6, 0x7C0F_F120, 0x7C00_0026, 0x7C20_0000
_ALWAYS, _IF_EQUAL, _IF_UNEQUAL, _COUNTING = (20, 0), (12, 2), (4, 2), (16, 0)

ROOM_AT = at.DRIVER + 8
_FILL, _CONDITION, _CANARIES = 16, 24, 32
_CODE, _THUNKS, _THUNK_BYTES = 0x200, 0x1000, 16
MOST_THUNKS = (at.PAGE - _THUNKS) // _THUNK_BYTES


@dataclass(frozen=True)
class Driver:
    """The driver's page, which begins with the descriptor of `idle`, and the labels in it."""

    page: bytes
    idle: int
    """A loop of two instructions, in which the guest waits for a debugger."""
    batch: int
    """Makes each call in the queue, and goes to `done`; early if one wrote beyond its guards."""
    done: int
    """The place for a breakpoint. The instruction after it leads back to `idle`."""
    call: int
    """Makes the one call that is set up already, and goes to `returned`."""
    returned: int
    asks: int
    """Where a thunk leads, once it has written its request. What follows takes the answer."""


class _Assembler:
    def __init__(self) -> None:
        self.words: list[int] = []
        self.labels: dict[str, int] = {}
        self._branches: dict[int, str] = {}

    def label(self, name: str) -> None:
        self.labels[name] = at.DRIVER + _CODE + 4 * len(self.words)

    def plain(self, word: int, first: int = 0, second: int = 0, third: int = 0) -> None:
        self.words.append(word | first << 21 | second << 16 | third << 11)

    def immediate(self, opcode: int, register: int, base: int, value: int) -> None:
        self.plain(opcode << 26 | value & 0xFFFF, register, base)

    def constant(self, register: int, value: int) -> None:
        self.immediate(_ADDIS, register, 0, (value + 0x8000) >> 16)
        self.immediate(_ADDI, register, register, value)

    def branch(self, condition: tuple[int, int], label: str) -> None:
        self._branches[len(self.words)] = label
        self.plain(16 << 26, *condition)

    def copy(self, label: str, source: int, target: int, count: int, refill: int = 0) -> None:
        """Copy `count` doublewords from after `source` to after `target`; all are registers."""
        self.plain(_MTCTR, count)
        self.label(label)
        self.immediate(_LD, 0, source, _NEXT_WORD)
        self.immediate(_STD, 0, target, _NEXT_WORD)
        if refill:
            self.immediate(_STD, refill, source, 0)
        self.branch(_COUNTING, label)

    def code(self) -> bytes:
        for index, label in self._branches.items():
            self.words[index] |= (self.labels[label] - at.DRIVER - _CODE - 4 * index) & 0xFFFC
        return struct.pack(f">{len(self.words)}I", *self.words)


def thunk(index: int) -> int:
    """The descriptor that stands in for a replaced function. Its code comes right after it."""
    return at.DRIVER + _THUNKS + _THUNK_BYTES * index


def detour(index: int) -> bytes:
    """Code that leads to a thunk from anywhere."""
    code = _Assembler()
    code.constant(11, thunk(index) + 8)
    code.plain(_MTCTR, 11)
    code.plain(_BCTR)
    return code.code()


def assemble(room: int, thunks: int, toc: int) -> Driver:
    """The driver for a window of `room` bytes, in a program with that TOC."""
    code = _Assembler()
    code.label("idle")
    code.plain(_NOP)
    code.branch(_ALWAYS, "idle")
    _fetch(code)
    _call(code)
    _store(code, room)
    code.label("done")
    code.plain(_NOP)
    code.branch(_ALWAYS, "idle")
    _ask(code)
    head = struct.pack(">IIQ8sQ", code.labels["idle"], 0, room, at.FILL * 8, at.CONDITION_CANARY)
    head += struct.pack(f">{len(at.CANARIES)}Q", *at.CANARIES)
    page = (head.ljust(_CODE, b"\0") + code.code()).ljust(_THUNKS, b"\0")
    for index, start in enumerate(thunk(index) + 8 for index in range(thunks)):
        jump = _BRANCH | (code.labels["request"] - start - 4) & 0x3FF_FFFC
        page += struct.pack(">4I", start, toc, _ADDI << 26 | 12 << 21 | index, jump)
    names = ("idle", "batch", "done", "call", "returned", "asks")
    return Driver(page, *(code.labels[name] for name in names))


def _fetch(code: _Assembler) -> None:
    """A call in the queue is its frame's length in doublewords, a control block and the frame."""
    code.label("batch")
    code.constant(3, at.QUEUE + 8)
    code.label("next")
    code.constant(4, at.QUEUE)
    code.immediate(_STD, 3, 4, 0)
    code.immediate(_LD, 6, 3, 0)
    code.immediate(_ADDI, 5, 0, 0)
    code.plain(_CMPD, 0, 6, 5)
    code.branch(_IF_EQUAL, "done")
    code.constant(4, at.STACK - 8)
    code.immediate(_ADDI, 5, 0, at.CONTROL_BYTES // 8)
    code.copy("fetch_control", 3, 4, 5)
    code.constant(4, at.WINDOW - 8)
    code.copy("fetch_frame", 3, 4, 6)


def _call(code: _Assembler) -> None:
    kept = [(_LD, _STD, number) for number in at.KEPT_INTEGERS]
    kept += [(_LFD, _STFD, number) for number in at.KEPT_FLOATS]
    code.label("call")
    code.constant(11, at.DRIVER)
    for index, (load, _, number) in enumerate(kept):
        code.immediate(load, number, 11, _CANARIES + 8 * index)
    code.immediate(_LD, 0, 11, _CONDITION)
    code.plain(_MTCR, 0)
    code.constant(1, at.STACK_POINTER)
    code.constant(11, at.STACK)
    for number in range(2, 2 + at.VECTORS):
        code.plain(_LVX, number, 0, 11)
        code.immediate(_ADDI, 11, 11, 16)
    # ELFv2 code finds its TOC from its own address in r12.
    for index, number in enumerate((12, 2, *range(3, 11))):
        code.immediate(_LD, number, 11, 8 * index)
    for slot in range(at.REGISTER_SLOTS, at.SLOTS):
        code.immediate(_LD, 0, 11, 16 + 8 * slot)
        code.immediate(_STD, 0, 1, at.FIRST_SLOT + 8 * slot)
    for index in range(at.FLOATS):
        code.immediate(_LFD, 1 + index, 11, 16 + 8 * (at.SLOTS + index))
    code.plain(_MTCTR, 12)
    code.plain(_BCTRL)
    code.constant(11, at.STACK + at.ORDERS.size)
    code.plain(_STVX, 2, 0, 11)
    code.plain(_MFCR, 0)
    saved = [(_STFD, 1), (_STD, 3), (_STD, 1), (_STD, 2), *(each[1:] for each in kept), (_STD, 0)]
    for index, (store, number) in enumerate(saved):
        code.immediate(store, number, 11, 16 + 8 * index)
    # unicorn translates the block that ends at its stopping place anew on every call.
    code.branch(_ALWAYS, "returned")
    code.plain(_NOP)
    code.label("returned")


def _store(code: _Assembler, room: int) -> None:
    """Put the control block and the frame back in the queue, and look over the rest."""
    code.constant(3, at.QUEUE)
    code.immediate(_LD, 3, 3, 0)
    code.immediate(_LD, 6, 3, 0)
    code.constant(7, at.DRIVER)
    code.immediate(_LD, 7, 7, _FILL)
    code.constant(4, at.STACK - 8)
    code.immediate(_ADDI, 5, 0, at.CONTROL_BYTES // 8)
    code.copy("store_control", 4, 3, 5)
    code.constant(4, at.WINDOW - 8)
    code.copy("store_frame", 4, 3, 6, refill=7)
    code.immediate(_ADDI, 3, 3, 8)
    code.constant(4, at.WINDOW - 8)
    code.constant(5, room // 64)
    code.plain(_MTCTR, 5)
    code.label("look")
    for _ in range(8):
        code.immediate(_LD, 0, 4, _NEXT_WORD)
        code.plain(_CMPD, 0, 0, 7)
        code.branch(_IF_UNEQUAL, "done")
    code.branch(_COUNTING, "look")
    code.branch(_ALWAYS, "next")


def _ask(code: _Assembler) -> None:
    """A thunk comes here with its number in r12, and the host does its work."""
    code.label("request")
    code.constant(11, at.REQUEST_AT)
    saved = [(_STD, 3 + index) for index in range(at.REGISTER_SLOTS)]
    saved += [(_STFD, 1 + index) for index in range(at.FLOATS)]
    for index, (store, number) in enumerate([*saved, (_STD, 1), (_STD, 12)]):
        code.immediate(store, number, 11, 8 * index)
    code.label("asks")
    code.plain(_NOP)
    code.immediate(_LD, 3, 11, 0)
    code.immediate(_LFD, 1, 11, 8 * at.REGISTER_SLOTS)
    code.plain(_BLR)
