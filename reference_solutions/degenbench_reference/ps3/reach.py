"""All the code and data of a routine: each can lead to more of the other."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import takewhile

from degenbench import UsageError
from degenbench_hw import Executable, External, Function, Segment, address_in, branch_at
from degenbench_reference.ps3.addresses import Use, uses_from
from degenbench_reference.ps3.code import Code
from degenbench_reference.ps3.data import Data

_MOST_CASES = 4096
_FARTHEST_CASE = 64 << 10


class Reach:
    """`kept` names functions and variables to which the routine may be given a pointer."""

    def __init__(
        self,
        executable: Executable,
        function: Function,
        externals: Mapping[int, External],
        kept: Sequence[str | int],
        *,
        all_data: bool,
        targets: Collection[int] | None,
    ) -> None:
        self._targets = targets
        self._executable, self._data = executable, Data(executable)
        self.code = Code(executable, externals)
        self.left_out: set[int] = set()
        """Functions to which a pointer may lead, but that cannot be lifted."""
        self.has_thread_data = False
        self.code.add(function)
        for where in kept:
            self._keep(where)
        if all_data:
            self._data.take_all()
        self._followed: set[int] = set()
        while self._followed != self.code.steps.keys():
            self._follow_addresses()
            self._follow_pointers()
        self._keep_jump_tables()

    @property
    def blocks(self) -> list[Segment]:
        """The data, in order."""
        return self._data.blocks()

    def _keep(self, where: str | int) -> None:
        program = self._executable
        places = [each.address for name, each in program.objects if name == where]
        if not places:
            given = (
                where if isinstance(where, int) else program.symbols.get(where) or address_in(where)
            )
            if given is None or program.is_code(given) or program.descriptor(given):
                self.code.add(program.function(where))
            elif not program.read(given, 1):
                raise UsageError(f"{program.name} loads nothing at {given:#x}")
            places = [] if given is None else [given]
        for address in places:
            self._data.take(Use(address, 0, "handed on"))

    def _follow_addresses(self) -> None:
        for address in self.code.steps.keys() - self._followed:
            for use in uses_from(self._executable, self.code.steps, address):
                # A table behind its jump, padded or not, is kept without the code around it.
                if self.code.tables.isdisjoint(range(use.address - 16, use.address, 4)):
                    self._data.take(use)
            if "r13" in self.code.steps[address].reads and not self.has_thread_data:
                self.has_thread_data = True
                for use in self._data.pointers_in(self._executable.thread_data, 0):
                    self._data.take(use)
        self._followed = set(self.code.steps)

    def _follow_pointers(self) -> None:
        if not self.code.open_jumps:
            return
        for function in sorted(self._data.functions, key=lambda each: (each.address, each.toc)):
            if self._targets is not None and function.address not in self._targets:
                continue
            if function.address not in self.left_out and not self.code.offer(function):
                self.left_out.add(function.address)
        for jump in sorted(self.code.open_jumps):
            branch = branch_at(self.code.steps[jump].word, jump)
            if branch and not branch.links:
                cases = {case for table in self._data.tables for case in self._cases(table, jump)}
                if self.code.add_cases(jump, sorted(cases)):
                    # The values in the registers flow on into the new cases.
                    self._followed = set()

    def _cases(self, table: int, jump: int) -> Iterator[int]:
        """Of a table among the data, which holds addresses or else distances from itself."""
        program = self._executable

        def is_case(address: int) -> bool:
            return (
                abs(address - jump) < _FARTHEST_CASE
                and address != table
                and program.is_code(address)
            )

        for size, start in ((4, table), (4, 0), (8, 0)):
            words = (program.read(table + size * number, size) for number in range(_MOST_CASES))
            yield from takewhile(
                is_case, (start + int.from_bytes(w, "big", signed=True) for w in words)
            )

    def _keep_jump_tables(self) -> None:
        for jump in self.code.tables:
            places = range(jump + 4, jump + 4 * _MOST_CASES + 32, 4)
            self._data.keep(
                jump + 4, next(filter(self.code.steps.__contains__, places), places.stop)
            )
