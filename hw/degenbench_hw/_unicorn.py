"""The `unicorn` back end, which runs in this process and counts instructions."""

import ctypes
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from degenbench.kit import Need
from degenbench_hw import _layout as at
from degenbench_hw._frame import Frame, Outcome
from degenbench_hw._image import Image
from degenbench_hw._machine import Machine

UNICORN = Need("unicorn", "pip install 'degenbench[ps3]'", lambda: bool(find_spec("unicorn")))
DEFAULT_INSTRUCTIONS = 50_000_000

# 64-bit mode, vector unit, floating point.
_MACHINE_STATE = 1 << 63 | 1 << 25 | 1 << 13
_SYSTEM_CALL = 8
_WINDOW = at.WINDOW - at.STACK


class UnicornMachine(Machine):
    """One call at a time: entering the guest is cheap here."""

    def __init__(self, image: Image, instructions: int) -> None:
        UNICORN.require()
        import unicorn
        from unicorn import ppc_const

        super().__init__(image)
        self._instructions = instructions
        self._pc = ppc_const.UC_PPC_REG_PC
        self._error = unicorn.UcError
        mode = unicorn.UC_MODE_PPC64 | unicorn.UC_MODE_BIG_ENDIAN
        self.cpu: Any = unicorn.Uc(unicorn.UC_ARCH_PPC, mode)
        # The default model's own address translation does not work in 64-bit mode.
        self.cpu.ctl_set_tlb_mode(unicorn.UC_TLB_VIRTUAL)
        self.cpu.reg_write(ppc_const.UC_PPC_REG_MSR, _MACHINE_STATE)
        # The stack and the window are our own memory, which saves four library calls in each call.
        self._memory = bytearray(_WINDOW + image.room)
        self._pinned = ctypes.c_char.from_buffer(self._memory)
        granted = []
        for segment in image.segments:
            rights = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE * segment.writable
            rights |= unicorn.UC_PROT_EXEC * segment.executable
            if segment.address == at.STACK:
                self.cpu.mem_map_ptr(at.STACK, segment.size, rights, ctypes.addressof(self._pinned))
            else:
                self.cpu.mem_map(segment.address, segment.size, rights)
            self.cpu.mem_write(segment.address, segment.data)
            granted.append((range(segment.address, segment.end), rights))
        accesses = {
            unicorn.UC_MEM_READ: (unicorn.UC_PROT_READ, "read of unmapped memory"),
            unicorn.UC_MEM_WRITE: (unicorn.UC_PROT_WRITE, "write to memory that is not writable"),
            unicorn.UC_MEM_FETCH: (unicorn.UC_PROT_EXEC, "jump to memory that is not code"),
        }
        # The hooks must not refer to `self`, or the engine would wait for the cycle collector.
        self._faults = faults = list[str]()

        def on_new_page(_: Any, page: int, access: int, entry: Any, __: object) -> bool:
            # Left to itself, unicorn takes every page for code, which makes each store slow.
            entry.paddr = page
            entry.perms = next((rights for span, rights in granted if page in span), 0)
            needed, fault = accesses[access]
            if not entry.perms & needed:
                faults.append(f"{fault}, in the page at {page:#x}")
            return bool(entry.perms & needed)

        def on_exception(cpu: Any, number: int, _: object) -> None:
            faults.append(
                "system call" if number == _SYSTEM_CALL else "illegal instruction or trap"
            )
            cpu.emu_stop()

        self._hooks = [
            self.cpu.hook_add(unicorn.UC_HOOK_TLB_FILL, on_new_page),
            self.cpu.hook_add(unicorn.UC_HOOK_INTR, on_exception),
        ]
        self._fresh = self.cpu.context_save()

    def close(self) -> None:
        """Let go of the engine."""
        while self._hooks:
            self.cpu.hook_del(self._hooks.pop())
        self.cpu = None

    def _read(self, address: int, size: int) -> bytes:
        return bytes(self.cpu.mem_read(address, size))

    def _run(self, frames: Iterator[Frame]) -> Iterator[Outcome]:
        memory, blank = self._memory, memoryview(at.FILL * self._image.room)
        for frame in frames:
            end = _WINDOW + len(frame.data)
            memory[: at.ORDERS.size], memory[_WINDOW:end] = frame.orders, frame.data
            if failure := self._enter(frame.instructions or self._instructions):
                self.cpu.context_restore(self._fresh)
                for address, data in self._image.initial_state():
                    self.cpu.mem_write(address, data)
                yield failure
                continue
            if not memory.endswith(blank[len(frame.data) :]):
                end = len(memory)
            window, memory[_WINDOW:end] = bytes(memory[_WINDOW:end]), blank[: end - _WINDOW]
            yield frame.outcome(bytes(memory[at.ORDERS.size : at.CONTROL_BYTES]), window)

    def _enter(self, instructions: int) -> Outcome | None:
        """Run the call. Returns what became of it, unless it returned."""
        driver = self._image.driver
        overhead = (driver.returned - driver.call) // 4
        self._faults.clear()
        try:
            self._execute(instructions + overhead)
        except self._error as error:
            self._faults.append(str(error))
        pc = self.cpu.reg_read(self._pc)
        if self._faults:
            return Outcome("fault", f"{self._faults[0]} (pc {pc:#x})")
        if pc != driver.returned:
            return Outcome("timeout", f"still running after {instructions:,} instructions")
        return None

    def _execute(self, count: int) -> None:
        self.cpu.emu_start(self._image.driver.call, self._image.driver.returned, count=count)
