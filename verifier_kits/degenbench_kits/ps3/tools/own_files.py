"""Holding a reimplementation against any PPU executable, with no task folder."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from degenbench import FormatError, Sandbox, UsageError
from degenbench.kit import Mismatch, Stream, StrPath, refuse_link_to
from degenbench_hw import (
    DEFAULT_INSTRUCTIONS,
    Comparison,
    Coverage,
    Executable,
    Function,
    Imports,
    Machine,
    Prototype,
    Replacement,
    Search,
    Signature,
    compare,
    load,
    next_input,
    read_executable,
)
from degenbench_kits.ps3.shared import FUNCTION
from degenbench_kits.ps3.tools.counterparts import counterparts, unmatched, worth_watching
from degenbench_kits.ps3.tools.own_sources import read_candidate
from degenbench_kits.ps3.tools.set_up import SetUp

_TRIES_FOR_EACH_INPUT = 3
_PATIENCE = 200_000


@dataclass(frozen=True)
class _Side:
    executable: Executable
    function: Function
    set_ups: Sequence[SetUp]
    has_constructors: bool

    def prepare(self, machine: Machine) -> list[str]:
        left_out = machine.run_constructors() if self.has_constructors else []
        for each in self.set_ups:
            each.run(machine)
        return [f"left out a constructor: {why}" for why in left_out]


def diff_routines(
    original: StrPath,
    candidate: StrPath,
    entry: str | int,
    *,
    candidate_entry: str | int | None = None,
    signature: Signature | Prototype | str | None = None,
    inputs: Sequence[bytes] = (),
    generate: int = 1000,
    seed: int = 0,
    symbols: Mapping[str, str | int] | None = None,
    globals: Mapping[str, str | int] | None = None,
    imports: Mapping[str, Replacement] | None = None,
    set_up: Sequence[str] = (),
    constructors: bool = False,
    ignore: Collection[str] = (),
    backend: str = "unicorn",
    instructions: int = DEFAULT_INSTRUCTIONS,
    seconds: float = 5,
    sandbox: Sandbox | None = None,
    rpcs3: StrPath | None = None,
    attach: str | None = None,
) -> Comparison:
    """Compare the routine at `entry` of an ELF with one in C source or in another ELF.

    Both get `inputs`, and then `generate` more, which are chosen to take rare branches. A string
    as `signature` is a C prototype. With `attach`, the running RPCS3 has the original, and the
    candidate runs on `unicorn`. A candidate that is missing or does not compile has failed.
    """
    if generate < 0 or not (inputs or generate):
        raise UsageError("there is nothing to compare on; give inputs, or a number to generate")
    first = read_executable(original).with_symbols(symbols or {})
    calls = [SetUp.parse(text) for text in set_up]
    signature = fitted(signature or Signature(), first, entry)
    stand_ins = Imports(signature.text if isinstance(signature, Prototype) else "", imports)
    if constructors and not first.constructors:
        raise UsageError(
            f"no section of {first.name} lists a constructor; make set-up calls instead"
        )
    one = _Side(first, _own_function(first, entry, stand_ins), calls, constructors)
    wanted = (
        _candidate_entry(first, entry, signature) if candidate_entry is None else candidate_entry
    )
    try:
        refuse_link_to(candidate, original)
        names = [*stand_ins.names, *(each.c_name for each in first.imports)]
        kept = [each.function for each in calls]
        second = read_candidate(candidate, str(wanted), sandbox, imports=names, kept=kept)
        own = [each for each in calls if each.name or second.has_function(each.function)]
        other = _Side(second, _own_function(second, wanted, stand_ins), own, constructors)
        for each in own:
            second.function(each.function)
    except (Mismatch, FormatError, UsageError) as error:
        return Comparison(0, 0, "", None, fault=str(error))
    try:
        pairs = counterparts(first, second, globals or {})
    except Mismatch as error:
        return Comparison(0, 0, "", None, fault=str(error))
    if isinstance(signature, Prototype):
        signature = replace(signature, long_bytes=min(first.pointer_bytes, second.pointer_bytes))
    samples = [signature.input_of(each) for each in inputs]
    longest = 2 * max(map(len, samples), default=0) + signature.longest_random_input
    room, searches = signature.room(longest), list[Search]()
    measure = partial(
        Coverage, room=room, imports=stand_ins, instructions=instructions, patience=_PATIENCE
    )
    for side in (one, other):
        left = generate - sum(len(each.found) for each in searches)
        with (coverage := measure(side.executable, side.function)).machine:
            side.prepare(coverage.machine)
            searches.append(Search(coverage, signature, longest, seed))
            searches[-1].run(samples, tries=_TRIES_FOR_EACH_INPUT * generate, most_found=left)
    found = [data for each in searches for data in each.found]
    watched = worth_watching(pairs, globals or (), [each.changed for each in searches])
    start = partial(
        load,
        room=room,
        instructions=instructions,
        seconds=seconds,
        sandbox=sandbox,
        imports=stand_ins,
    )
    with (
        start(first, backend, rpcs3=rpcs3, attach=attach) as ours,
        start(second) if attach else start(second, backend, rpcs3=rpcs3) as theirs,
    ):
        notes = (*one.prepare(ours), *other.prepare(theirs))
        for name, (own_variable, counterpart) in watched.items():
            ours.watch(name, own_variable)
            theirs.watch(name, counterpart)
        more = _further(signature, samples, found, generate - len(found), seed)
        datas = chain(samples, found, (data[:longest] for data in more))
        comparison = compare(
            (ours, one.function), (theirs, other.function), signature, datas, ignore=ignore
        )
    if not comparison.compared:
        raise UsageError(
            f"the original returned on no input ({comparison.why_skipped}); "
            "check the entry and the arguments"
        )
    lacking = () if "globals" in ignore else unmatched(first, pairs, searches[0].changed)
    return replace(
        comparison,
        notes=notes,
        coverage=searches[0].coverage.reach(),
        unmatched=tuple(name for name in lacking if name not in ignore),
    )


def fitted(
    signature: Signature | Prototype | str, original: Executable, entry: str | int
) -> Signature | Prototype:
    """A prototype that declares several functions is that of the one with the entry's name."""
    if isinstance(signature, Signature):
        return signature
    prototype = Prototype(signature) if isinstance(signature, str) else signature
    is_declared = not prototype.name and str(entry) in prototype.declarations.functions
    name = str(entry) if is_declared else prototype.name
    return replace(prototype, name=name, long_bytes=original.pointer_bytes)


def _own_function(executable: Executable, entry: str | int, imports: Imports) -> Function:
    function = executable.function(entry)
    for name in imports.replacing(executable):
        if executable.function(name).address == function.address:
            raise UsageError(f"{name} is replaced in {executable.name}, so it cannot be compared")
    return function


def _candidate_entry(
    original: Executable, entry: str | int, signature: Signature | Prototype
) -> str:
    """The prototype's name for the routine, or else the original's if it has one."""
    if isinstance(signature, Prototype):
        return signature.routine
    return (
        entry.lstrip(".") if isinstance(entry, str) and original.has_function(entry) else FUNCTION
    )


def _further(
    signature: Signature | Prototype,
    samples: Sequence[bytes],
    found: Sequence[bytes],
    count: int,
    seed: int,
) -> Iterator[bytes]:
    stream = Stream(b"inputs %d" % seed)
    return (next_input(signature, samples, found, stream) for _ in range(count))
