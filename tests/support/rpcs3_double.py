"""A stand-in for RPCS3 0.0.42: its command line, and its gdb stub with all of its faults.

It runs the guest on unicorn, and shares no code with the bridge that it is there to test.
"""

import argparse
import fcntl
import json
import math
import os
import re
import socket
import struct
import sys
import threading
import time
from pathlib import Path

import unicorn
from unicorn import ppc_const as ppc

PAGE = 0x10000
THREAD = b"0000000001000000"
FATAL = "SIG: Thread terminated due to fatal error: "
THREAD_EXIT, SLEEP = 41, 142
FIXED_REPLIES = {
    b"!": b"OK",
    b"?": b"S05",
    b"qSupported": b"PacketSize=1200",
    b"qfThreadInfo": b"m" + THREAD + b"l",
    b"qC": b"QC" + THREAD,
    b"qAttached": b"1",
    b"vCont?": b"vCont;c;s;C;S",
    b"H": b"OK",
}
THREADLESS_REPLIES = {b"qfThreadInfo": b"ml", b"H": b"E01", b"qC": b"", b"g": b"", b"p": b"E02"}
# By gdb's numbers: unicorn's name for each, or None if it is unavailable, and its hex digits.
REGISTERS = [
    *((ppc.UC_PPC_REG_0 + number, 16) for number in range(32)),
    *((ppc.UC_PPC_REG_FPR0 + number, 16) for number in range(32)),
    *((ppc.UC_PPC_REG_PC, 16), (None, 16), (ppc.UC_PPC_REG_CR, 8)),
    *((ppc.UC_PPC_REG_LR, 16), (ppc.UC_PPC_REG_CTR, 16), (None, 8), (None, 8)),
]


class StubDied(Exception):
    pass


def log(text):
    print(text, file=sys.stderr, flush=True)


class Guest:
    def __init__(self, elf, obeys_breakpoints):
        self.cpu = unicorn.Uc(
            unicorn.UC_ARCH_PPC, unicorn.UC_MODE_PPC64 | unicorn.UC_MODE_BIG_ENDIAN
        )
        self.cpu.ctl_set_tlb_mode(unicorn.UC_TLB_VIRTUAL)
        self.cpu.reg_write(ppc.UC_PPC_REG_MSR, 1 << 63 | 1 << 25 | 1 << 13)
        self.pages = {}
        entry, table = struct.unpack_from(">QQ", elf, 24)
        for index in range(struct.unpack_from(">H", elf, 56)[0]):
            header = struct.unpack_from(">IIQQQQQ", elf, table + 56 * index)
            _, flags, offset, address, _, stored, size = header
            if address + size > 0x3000_0000:
                sys.exit("vm::falloc() failed")
            writable = bool(flags & 2 or stored % PAGE)
            rights = 1 | 2 * writable | 4 * (flags & 1)
            self.cpu.mem_map(address, size + -size % PAGE, rights)
            self.cpu.mem_write(address, elf[offset : offset + stored])
            self.pages |= dict.fromkeys(
                range(address // PAGE, -(-(address + size) // PAGE)), rights
            )
        self.start = struct.unpack(">I", self.cpu.mem_read(entry, 4))[0]
        self.cpu.hook_add(unicorn.UC_HOOK_TLB_FILL, self.translate)
        self.cpu.hook_add(unicorn.UC_HOOK_INTR, self.on_exception)
        self.obeys_breakpoints, self.breakpoints = obeys_breakpoints, set()
        self.paused, self.crash, self.has_exited = True, None, False
        self.is_asleep = False
        self.cpu.ctl_exits_enabled(True)

    def translate(self, cpu, address, access, entry, _):
        entry.paddr, entry.perms = address, self.pages.get(address // PAGE, 0)
        verb, right = {
            unicorn.UC_MEM_READ: ("reading", 1),
            unicorn.UC_MEM_WRITE: ("writing", 2),
            unicorn.UC_MEM_FETCH: ("executing", 4),
        }[access]
        if address >> 32:
            self.crash = f"{FATAL}Narrowing error"
        elif not entry.perms & right:
            self.crash = f"VM: Access violation {verb} location {address:#x} (unmapped memory)"
        return not self.crash

    def on_exception(self, cpu, number, _):
        word = int.from_bytes(cpu.mem_read(cpu.reg_read(ppc.UC_PPC_REG_PC) - 4, 4), "big")
        causes = {0x7FE0_0008: "PPU Trap!", 0x4400_0002: "Invalid syscall number"}
        call = cpu.reg_read(ppc.UC_PPC_REG_11) if word == 0x4400_0002 else None
        # A thread that sleeps does so whatever its pc is set to.
        self.has_exited, self.is_asleep = call == THREAD_EXIT, call == SLEEP
        if not (self.has_exited or self.is_asleep):
            self.crash = FATAL + causes.get(word, f"Unknown/Illegal opcode: {word:#x}")
        cpu.emu_stop()

    def run(self):
        """A crashed thread stays where it is for good, and tells the debugger nothing."""
        places = list(self.breakpoints) * self.obeys_breakpoints
        self.cpu.ctl_set_exits(places)
        self.cpu.ctl_flush_tb()
        # Until it is first resumed, however briefly, the thread shows pc = 0.
        if self.start:
            self.cpu.reg_write(ppc.UC_PPC_REG_PC, self.start)
            self.start = None
        while not (self.paused or self.crash or self.has_exited or self.is_asleep):
            try:
                self.cpu.emu_start(self.cpu.reg_read(ppc.UC_PPC_REG_PC), 0, count=1_000_000)
            except unicorn.UcError as error:
                self.crash = self.crash or f"VM: Access violation: {error}"
            pc = self.cpu.reg_read(ppc.UC_PPC_REG_PC)
            if self.crash:
                log(f"RPCS3: PPU[0x1000000] Thread (main_thread) [{pc:#010x}]: {self.crash}")
            elif pc in places:
                self.paused = True


class Stub:
    def __init__(self, connection, guest, habits):
        self.connection, self.guest = connection, guest
        # It listens before the loader has made the thread. Counting requests needs no clock.
        self.threadless_for = math.inf if "stuck" in habits else 20 * ("loading" in habits)
        # Reached during start-up, it shows the guest in its loop, and a pc that is set is lost.
        if "early" in habits:
            guest.cpu.reg_write(ppc.UC_PPC_REG_PC, guest.start)
        self.incoming = connection.makefile("rb")

    def byte(self):
        if not (byte := self.incoming.read(1)):
            raise StubDied("Tried to read char, but no data was available")
        return byte

    def serve(self):
        while True:
            request = self.receive()
            if request != b"k":
                self.send(self.answer(request))

    def receive(self):
        first = self.byte()
        if first == b"\x03":
            self.connection.sendall(b"+")
            return first
        if (self.byte() if first == b"+" else first) != b"$":
            raise StubDied("Expected start of packet character")
        request = b"".join(iter(self.byte, b"#"))
        assert int(self.byte() + self.byte(), 16) == sum(request) % 256
        self.connection.sendall(b"+")
        return request

    def send(self, reply):
        while True:
            self.connection.sendall(b"$%s#%02x" % (reply, sum(reply) % 256))
            if (acknowledgement := self.byte()) == b"+":
                return
            if acknowledgement != b"-":
                raise StubDied("Wrong acknowledge character received")

    def answer(self, request):
        name = re.match(rb"[qv][^:;]*|.", request, re.DOTALL)[0]
        handlers = {
            b"g": lambda _: b"".join(map(self.register, range(len(REGISTERS)))),
            b"p": lambda number: self.register(int(number, 16)),
            b"P": self.set_register,
            b"G": self.set_registers,
            b"m": self.read,
            b"M": self.write,
            b"Z": lambda rest: self.breakpoint(rest, self.guest.breakpoints.add),
            b"z": lambda rest: self.breakpoint(rest, self.guest.breakpoints.discard),
            b"vCont": self.resume,
        }
        self.threadless_for -= 1
        if self.threadless_for >= 0 and name in THREADLESS_REPLIES:
            return THREADLESS_REPLIES[name]
        if self.guest.has_exited and name in (b"g", b"p", b"P", b"G"):
            return b""
        if name in handlers:
            return handlers[name](request[len(name) :])
        return FIXED_REPLIES.get(name, b"")

    def register(self, number):
        name, digits = REGISTERS[number]
        return b"x" * digits if name is None else b"%0*x" % (digits, self.guest.cpu.reg_read(name))

    def set_register(self, rest):
        number, value = rest.split(b"=")
        if (name := REGISTERS[int(number, 16)][0]) is not None:
            self.guest.cpu.reg_write(name, int(value, 16))
        return b"OK"

    def set_registers(self, rest):
        for number, (_, digits) in enumerate(REGISTERS):
            self.set_register(b"%x=%s" % (number, rest[:digits]))
            rest = rest[digits:]
        return b"OK"

    def rights(self, address, size):
        pages = range(address // PAGE, (address + max(size, 1) - 1) // PAGE + 1)
        return [self.guest.pages.get(page, 0) for page in pages]

    def read(self, rest):
        address, size = (int(part, 16) for part in rest.split(b","))
        if address >> 32:
            raise StubDied("Failed to read hex string as u32")
        if not self.rights(address, size)[0]:
            return b"E01"
        if not all(self.rights(address, size)):
            raise StubDied("Segfault reading location")
        return self.guest.cpu.mem_read(address, size).hex().encode()

    def write(self, rest):
        place, data = rest.split(b":")
        address, size = (int(part, 16) for part in place.split(b","))
        if not all(rights & 2 for rights in self.rights(address, size)):
            return b"E03"
        self.guest.cpu.mem_write(address, bytes.fromhex(data.decode()))
        return b"OK"

    def breakpoint(self, rest, change):
        kind, address, _ = rest.split(b",")
        if kind != b"0":
            return b""
        change(int(address, 16))
        return b"OK"

    def resume(self, rest):
        if rest.startswith(b";s"):
            return b"S05"
        self.guest.paused = False
        thread = threading.Thread(target=self.guest.run)
        thread.start()
        try:
            # The read blocks, so a breakpoint is noticed only once another byte arrives.
            while not self.guest.paused and self.byte() != b"\x03":
                pass
        finally:
            self.guest.paused = True
            thread.join()
        return b"S05"


def listen(address):
    if tcp := re.fullmatch(r"([0-9.]+):([0-9]+)", address):
        return socket.create_server((tcp[1], int(tcp[2])))
    return socket.create_server(address, family=socket.AF_UNIX)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--headless", action="store_true", required=True)
    parser.add_argument("--allow-any-location", action="store_true", required=True)
    parser.add_argument("--config", type=Path, required=True)
    parser.add_argument("elf", type=Path)
    options = parser.parse_args()
    config, cache = options.config.read_text(), Path(os.environ["XDG_CACHE_HOME"])
    cache.mkdir(exist_ok=True)
    fcntl.flock(os.open(cache / "RPCS3.buf", os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)
    guest = Guest(options.elf.read_bytes(), "PPU Decoder: Interpreter (static)" in config)
    habits = Path(__file__).with_name("habits").read_text().split()
    time.sleep(1.5 * ("slow" in habits))
    with listen(json.loads(re.search(r"GDB Server: (.*)", config)[1])) as server:
        log("Started listening")
        with server.accept()[0] as connection:
            if len(set(re.findall(r"\w+\.sprx:hle", config))) < 76:
                sys.exit("Firmware is missing")
            try:
                Stub(connection, guest, habits).serve()
            except (StubDied, OSError) as error:
                log(f"F GDB: Thread terminated due to fatal error: {error}")
            connection.shutdown(socket.SHUT_RDWR)
    # The emulator outlives its stub.
    threading.Event().wait()


if __name__ == "__main__":
    main()
