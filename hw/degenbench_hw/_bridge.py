"""What the back ends behind gdb share: calls are queued in the guest, which loops over them."""

import weakref
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import accumulate
from typing import Any

from degenbench.kit import scratch_folder
from degenbench_hw import _layout as at
from degenbench_hw._frame import Frame
from degenbench_hw._gdb import GDB, PATIENCE, BridgeError, Gdb
from degenbench_hw._guest import GuestFault
from degenbench_hw._image import Image
from degenbench_hw._imports import MOST_CALLS, Imports
from degenbench_hw._machine import Machine
from degenbench_hw._outcome import ImportCall, Outcome

_GLANCE = 0.5
_FIRST_BATCH = 32
_HEAD = 8 + at.CONTROL_BYTES


class BridgedMachine(Machine):
    """A machine behind a gdb stub. After a crash that ends it, the next call starts another."""

    _RESTARTS_AFTER_TIME_OUT = False

    def __init__(self, image: Image, imports: Imports, seconds: float) -> None:
        GDB.require()
        super().__init__(image, imports)
        self._seconds = seconds
        self._stack = ExitStack()
        self._gdb: Gdb | None = None
        self._spoilt = self._is_used = False
        weakref.finalize(self, self._stack.close)
        self._ready()

    def close(self) -> None:
        """End gdb and the emulator."""
        self._gdb = None
        self._stack.close()

    def restart(self) -> None:
        """End the emulator. The next call starts another."""
        self.close()
        self.reset()

    @abstractmethod
    def _start(self, gdb: Gdb, stack: ExitStack) -> None:
        """Connect `gdb` to a stopped guest, and leave on `stack` whatever must be ended."""

    @abstractmethod
    def _interrupt(self, gdb: Gdb) -> None: ...

    def _crash(self) -> str:
        """The report of a crash that the stub keeps quiet about, if there was one."""
        return ""

    def _stalled(self, gdb: Gdb) -> Outcome:
        """What to make of a call that has used up its time."""
        return Outcome("timeout", f"still running after {self._seconds:g} seconds")

    def _ready(self) -> Gdb:
        if self._gdb is None:
            with ExitStack() as stack:
                gdb = Gdb(stack.enter_context(scratch_folder()))
                stack.callback(gdb.close)
                self._start(gdb, stack)
                driver = self._image.driver
                for place in (driver.done, *[driver.asks] * bool(self._image.replaced)):
                    gdb.command(f"-break-insert *{place:#x}")
                self._stack.enter_context(stack.pop_all())
                self._gdb, self._spoilt, self._is_used = gdb, False, False
        if self._spoilt:
            for address, data in self._image.initial_state():
                self._gdb.write(address, data)
            self._spoilt = self._is_used = False
        return self._gdb

    def _undo(self) -> None:
        self._spoilt = self._is_used

    def _read(self, address: int, size: int) -> bytes:
        return self._ready().read(address, size)

    def _run(self, frames: Iterator[Frame]) -> Iterator[Outcome]:
        """Batches grow while all goes well: whatever follows a failure must be sent again."""
        waiting, most = deque[Frame](), _FIRST_BATCH
        while True:
            batch, space = list[Frame](), self._image.queue.size - 16
            while len(batch) < most and (
                frame := waiting.popleft() if waiting else next(frames, None)
            ):
                if (space := space - _HEAD - len(frame.data)) < 0:
                    waiting.appendleft(frame)
                    break
                batch.append(frame)
            if not batch:
                return
            outcomes = self._run_batch(self._ready(), batch)
            waiting.extendleft(reversed(batch[len(outcomes) :]))
            most = 4 * len(outcomes)
            yield from outcomes

    def _run_batch(self, gdb: Gdb, batch: Sequence[Frame]) -> list[Outcome]:
        """The outcomes up to the first call that stopped the driver."""
        records = [
            (len(frame.data) // 8).to_bytes(8, "big")
            + frame.orders.ljust(at.CONTROL_BYTES, b"\0")
            + frame.data
            for frame in batch
        ]
        starts = list(accumulate(map(len, records), initial=at.QUEUE + 8))
        gdb.write(at.QUEUE, b"".join([starts[0].to_bytes(8, "big"), *records, bytes(8)]))
        self._is_used, calls = True, dict[int, list[ImportCall]]()
        try:
            failure, fatal = self._watch(gdb, calls)
        except BaseException:
            self.close()
            self.reset()
            raise
        try:
            finished = starts.index(self._cursor(gdb))
        except (BridgeError, ValueError):
            # The guest took the queue with it, so only single calls can tell which one did.
            self.close()
            self.reset()
            lost = failure or Outcome("fault", "write to the harness's own memory")
            return [lost] if len(batch) == 1 else self._run_batch(self._ready(), batch[:1])
        rest = b""
        if failure is None and finished < len(batch):
            rest = gdb.read(at.WINDOW, self._image.room)[len(batch[finished].data) :]
            gdb.write(at.WINDOW, at.FILL * self._image.room)
            finished += 1
        stored = gdb.read(at.QUEUE, starts[finished] - at.QUEUE)
        outcomes = []
        for index, frame in enumerate(batch[:finished]):
            record = stored[starts[index] - at.QUEUE : starts[index + 1] - at.QUEUE]
            window = record[_HEAD:] + (rest if index == finished - 1 else b"")
            results = record[8 + at.ORDERS.size : _HEAD]
            outcomes.append(frame.outcome(results, window, calls.get(starts[index], ())))
        if fatal:
            self.close()
        # A stop that came after the last call is the emulator's, and no call's outcome.
        if failure and finished < len(batch):
            outcomes.append(failure)
        if fatal or len(outcomes) > finished:
            self.reset()
        return outcomes

    def _watch(self, gdb: Gdb, calls: dict[int, list[ImportCall]]) -> tuple[Outcome | None, bool]:
        """Run the queue. Returns the failure that ended it, and whether the guest is beyond use.

        `calls` gets those of imports, by the place in the queue of the call that made them.
        """
        driver, cursor, glance = self._image.driver, at.QUEUE + 8, min(_GLANCE, self._seconds)
        # Glances are counted, not the clock, which also runs while the machine is paused.
        waited = 0.0
        gdb.resume(driver.batch)
        while True:
            try:
                stop = gdb.wait(glance) or self._pause(gdb)
                has_ended = str(stop.get("reason")).startswith("exited")
                pc = 0 if has_ended else gdb.pc()
            except BridgeError:
                has_ended = True
            if (crash := self._crash()) or has_ended:
                return Outcome("fault", crash or "the thread or its emulator has ended"), True
            if pc == driver.done:
                return None, False
            if pc != driver.asks and not self._is_pause(stop):
                return Outcome("fault", f"{stop.get('signal-meaning')} (pc {pc:#x})"), False
            if (now := self._cursor(gdb)) != cursor:
                cursor, waited = now, 0
            elif pc != driver.asks and (waited := waited + glance) >= self._seconds:
                return self._stalled(gdb), self._RESTARTS_AFTER_TIME_OUT
            if pc == driver.asks and (failure := self._serve(gdb, calls, cursor)):
                return failure, False
            # The stub cannot step over a breakpoint.
            gdb.resume(pc + 4 if pc == driver.asks else None)

    def _serve(self, gdb: Gdb, calls: dict[int, list[ImportCall]], cursor: int) -> Outcome | None:
        if cursor not in calls:
            self._host.begin()
            calls[cursor] = self._host.calls
        try:
            self._host.serve(gdb.read, gdb.write)
        except GuestFault as fault:
            return Outcome("fault", str(fault))
        if self._host.served > MOST_CALLS:
            return Outcome("timeout", f"still running after {MOST_CALLS:,} calls of imports")
        return None

    def _is_pause(self, stop: dict[str, Any]) -> bool:
        """Whether the guest stopped only because we interrupted it."""
        return True

    def _pause(self, gdb: Gdb) -> dict[str, Any]:
        self._interrupt(gdb)
        if (stop := gdb.wait(PATIENCE)) is None:
            raise BridgeError("the emulator ignores an interrupt")
        return stop

    def _cursor(self, gdb: Gdb) -> int:
        return int.from_bytes(gdb.read(at.QUEUE, 8), "big")
