"""The task adapter: from the public files to `decode.c`."""

from pathlib import Path

from degenbench import DegenbenchError
from degenbench.kit import Job
from degenbench_hw import (
    Executable,
    at_first_call,
    branch_at,
    pointer_targets,
    read_executable,
    receivers_of,
    word_at,
)
from degenbench_reference.ps3.lift import lift
from degenbench_reference.ps3.packing.encoder import encoder_source
from degenbench_reference.ps3.packing.original import Original
from degenbench_reference.ps3.packing.recognise import recognise

_LONGEST_START = 4096
_PROTOTYPE = "int decode(void *, const void *, unsigned, void *, unsigned)"
# Lifted code is optimised already: this halves the time to compile it, and adds no instructions.
_PRAGMA = '#pragma GCC optimize("Og")\n'


def solve(job: Job) -> None:
    """The instruction tells whether an encoder is wanted too."""
    game = read_executable(job.input / "game.elf")
    if b"int encode(" in (job.input / "instruction.md").read_bytes():
        source = _codec(
            job, game, [*map(Path.read_bytes, sorted((job.input / "samples").iterdir()))]
        )
    else:
        job.tell("Lift the first function that the game calls, with its data")
        source = _decoder(game)
    job.tell(f"Deliver decode.c, of {len(source.splitlines()):,} lines")
    (job.output / "decode.c").write_bytes(source.encode())


def _decoder(game: Executable) -> str:
    """It is the first function that the game calls."""
    start = game.function(game.entry).address
    for address in range(start, start + _LONGEST_START, 4):
        branch = branch_at(word_at(game, address), address)
        if branch and branch.links and isinstance(branch.target, int):
            function = game.function(branch.target)
            return _PRAGMA + lift(game, function, prototype=_PROTOTYPE, all_data=True)
    raise DegenbenchError("the game calls no function")


def _codec(job: Job, game: Executable, samples: list[bytes]) -> str:
    """The decoder is the first function to be handed a sample, and is lifted as it is then."""
    function = receivers_of(game, samples[0])[0].function
    job.tell(f"Find the decoder\nThe game hands a sample to the routine at {function.address:#x}")
    game = at_first_call(game, function)
    with Original(game, function) as original:
        scheme = recognise(original, samples)
    job.tell("Recognise its building blocks by probe files, and lift it")
    # Between them, the files that showed the building blocks lead through every pointer.
    targets = pointer_targets(game, function, original.telling_calls)
    decoder = lift(game, function, prototype=_PROTOTYPE, all_data=True, targets=targets)
    return encoder_source(scheme) + _PRAGMA + decoder
