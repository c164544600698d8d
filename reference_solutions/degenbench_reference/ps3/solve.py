"""The task adapter: from the game alone to `decode.c`."""

from degenbench import DegenbenchError
from degenbench.kit import Job
from degenbench_hw import branch_at, read_executable, word_at
from degenbench_reference.ps3.lift import lift

_LONGEST_START = 4096
_PROTOTYPE = "int decode(void *, const void *, unsigned, void *, unsigned)"
# Lifted code is optimised already: this halves the time to compile it, and adds no instructions.
_PRAGMA = '#pragma GCC optimize("Og")\n'


def solve(job: Job) -> None:
    """The decoder is the first function that the game calls."""
    game = read_executable(job.input / "game.elf")
    start = game.function(game.entry).address
    for address in range(start, start + _LONGEST_START, 4):
        branch = branch_at(word_at(game, address), address)
        if branch and branch.links and isinstance(branch.target, int):
            source = lift(game, game.function(branch.target), prototype=_PROTOTYPE, all_data=True)
            (job.output / "decode.c").write_bytes((_PRAGMA + source).encode())
            return
    raise DegenbenchError("the game calls no function")
