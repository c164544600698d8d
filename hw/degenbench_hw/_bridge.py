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
from degenbench_hw._frame import Frame, Outcome
from degenbench_hw._gdb import GDB, PATIENCE, BridgeError, Gdb
from degenbench_hw._image import Image
from degenbench_hw._machine import Machine

_GLANCE = 0.5
_FIRST_BATCH = 32
_HEAD = 8 + at.CONTROL_BYTES


class BridgedMachine(Machine):
    """A machine behind a gdb stub. After a crash that ends it, the next call starts another."""

    def __init__(self, image: Image, seconds: float) -> None:
        GDB.require()
        super().__init__(image)
        self._seconds = seconds
        self._stack = ExitStack()
        self._gdb: Gdb | None = None
        self._spoilt = False
        weakref.finalize(self, self._stack.close)
        self._ready()

    def close(self) -> None:
        """End gdb and the emulator."""
        self._gdb = None
        self._stack.close()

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
                gdb.command(f"-break-insert *{self._image.driver.done:#x}")
                self._stack.enter_context(stack.pop_all())
                self._gdb, self._spoilt = gdb, False
        if self._spoilt:
            for address, data in self._image.initial_state():
                self._gdb.write(address, data)
            self._spoilt = False
        return self._gdb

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
        failure, fatal = self._watch(gdb)
        try:
            finished = starts.index(self._cursor(gdb))
        except (BridgeError, ValueError):
            # The guest took the queue with it, so only single calls can tell which one did.
            self.close()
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
            outcomes.append(frame.outcome(record[8 + at.ORDERS.size : _HEAD], window))
        if fatal:
            self.close()
        self._spoilt = failure is not None
        return [*outcomes, failure] if failure else outcomes

    def _watch(self, gdb: Gdb) -> tuple[Outcome | None, bool]:
        """Run the queue. Returns the failure that ended it, and whether the guest is beyond use."""
        driver, cursor, glance = self._image.driver, at.QUEUE + 8, min(_GLANCE, self._seconds)
        # Glances are counted, not the clock, which also runs while the machine is paused.
        waited = 0.0
        gdb.resume(driver.batch)
        while True:
            stop = gdb.wait(glance) or self._pause(gdb)
            if crash := self._crash():
                return Outcome("fault", crash), True
            if str(stop.get("reason")).startswith("exited"):
                return Outcome("fault", "the emulator ended"), True
            if (pc := gdb.pc()) == driver.done:
                return None, False
            if not self._is_pause(stop):
                return Outcome("fault", f"{stop.get('signal-meaning')} (pc {pc:#x})"), False
            if (now := self._cursor(gdb)) != cursor:
                cursor, waited = now, 0
            elif (waited := waited + glance) >= self._seconds:
                return self._stalled(gdb), False
            gdb.resume()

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
