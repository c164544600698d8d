"""The `unicorn` back end, which runs in this process and counts instructions."""

import ctypes
from collections.abc import Iterator
from typing import Any

from degenbench.kit import Need
from degenbench_hw import _layout as at
from degenbench_hw._frame import Frame
from degenbench_hw._guest import GuestFault
from degenbench_hw._image import Image
from degenbench_hw._imports import MOST_CALLS, Imports
from degenbench_hw._machine import Machine
from degenbench_hw._outcome import Outcome

UNICORN = Need.module("unicorn", "ps3")
DEFAULT_INSTRUCTIONS = 50_000_000

# 64-bit mode, vector unit, floating point.
_MACHINE_STATE = 1 << 63 | 1 << 25 | 1 << 13
_SYSTEM_CALL = 8
_WINDOW = at.WINDOW - at.STACK
_PAGE = 4096


class UnicornMachine(Machine):
    """One call at a time: entering the guest is cheap here."""

    def __init__(self, image: Image, imports: Imports, instructions: int) -> None:
        UNICORN.require()
        import unicorn
        from unicorn import ppc_const

        super().__init__(image, imports)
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
        self._written = written = set[int]()
        self._lasting = lasting = [range(s.address, s.end) for s in image.variables]

        def on_new_page(_: Any, page: int, access: int, entry: Any, __: object) -> bool:
            # Left to itself, unicorn takes every page for code, which makes each store slow.
            entry.paddr = page
            entry.perms = next((rights for span, rights in granted if page in span), 0)
            needed, fault = accesses[access]
            if not entry.perms & needed:
                faults.append(f"{fault}, in the page at {page:#x}")
            elif page not in written and any(page in span for span in lasting):
                # Withholding the right until it is used shows which pages a reset must restore.
                if access == unicorn.UC_MEM_WRITE:
                    written.add(page)
                else:
                    entry.perms &= ~unicorn.UC_PROT_WRITE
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
        if image.replaced:
            self._hooks.append(self._serve_imports())
        self._fresh = self.cpu.context_save()

    def _serve_imports(self) -> int:
        from unicorn import UC_HOOK_CODE

        host, faults, written, lasting = self._host, self._faults, self._written, self._lasting

        def on_request(cpu: Any, *_: object) -> None:
            def write(address: int, data: bytes) -> None:
                cpu.mem_write(address, data)
                pages = range(address - address % _PAGE, address + len(data), _PAGE)
                written.update(page for page in pages if any(page in span for span in lasting))

            try:
                host.serve(lambda address, size: bytes(cpu.mem_read(address, size)), write)
            except GuestFault as fault:
                faults.append(str(fault))
            if faults or host.served > MOST_CALLS:
                cpu.emu_stop()

        asks = self._image.driver.asks
        return int(self.cpu.hook_add(UC_HOOK_CODE, on_request, None, asks, asks))

    def close(self) -> None:
        """Let go of the engine."""
        while self._hooks:
            self.cpu.hook_del(self._hooks.pop())
        self.cpu = None

    def written_pages(self) -> dict[int, bytes]:
        """Each page of the program's own variables that was ever written, as it is now."""
        self._prepare()
        return {page: self._read(page, _PAGE) for page in self._written if not at.is_harness(page)}

    def loaded_page(self, page: int) -> bytes:
        """A page of variables as it was loaded."""
        segment = next(s for s in self._image.variables if s.address <= page < s.end)
        return segment.data[(start := page - segment.address) : start + _PAGE].ljust(_PAGE, b"\0")

    def _undo(self) -> None:
        self.cpu.context_restore(self._fresh)
        self._memory[_WINDOW:] = at.FILL * self._image.room
        for page in self._written:
            self.cpu.mem_write(page, self.loaded_page(page))

    def _read(self, address: int, size: int) -> bytes:
        return bytes(self.cpu.mem_read(address, size))

    def _run(self, frames: Iterator[Frame]) -> Iterator[Outcome]:
        memory, blank = self._memory, memoryview(at.FILL * self._image.room)
        for frame in frames:
            end = _WINDOW + len(frame.data)
            memory[: at.ORDERS.size], memory[_WINDOW:end] = frame.orders, frame.data
            if failure := self._enter(frame.instructions or self._instructions):
                self.reset()
                yield failure
                continue
            if not memory.endswith(blank[len(frame.data) :]):
                end = len(memory)
            window, memory[_WINDOW:end] = bytes(memory[_WINDOW:end]), blank[: end - _WINDOW]
            results = bytes(memory[at.ORDERS.size : at.CONTROL_BYTES])
            yield frame.outcome(results, window, self._host.calls)

    def _enter(self, instructions: int) -> Outcome | None:
        """Run the call. Returns what became of it, unless it returned."""
        driver = self._image.driver
        overhead = (driver.returned - driver.call) // 4
        self._faults.clear()
        self._host.begin()
        try:
            self._execute(instructions + overhead)
        except self._error as error:
            self._faults.append(str(error))
        except BaseException:
            self.reset()
            raise
        pc = self.cpu.reg_read(self._pc)
        if self._faults:
            return Outcome("fault", self._faults[0] + f" (pc {pc:#x})" * (pc != driver.asks))
        if self._host.served > MOST_CALLS:
            return Outcome("timeout", f"still running after {MOST_CALLS:,} calls of imports")
        if pc != driver.returned:
            return Outcome("timeout", f"still running after {instructions:,} instructions")
        return None

    def _execute(self, count: int) -> None:
        self.cpu.emu_start(self._image.driver.call, self._image.driver.returned, count=count)
