"""How many instructions an answer may take: ample for C, and too few for an interpreter."""

from collections.abc import Iterator, Sequence

from degenbench_hw import Executable, count_instructions
from degenbench_kits.ps3.shared import ROOM, Case

# Decoders in C take up to 3 times the original's instructions, and an interpreter 10 to 40.
_TIMES = 5
# For work that the original does without, such as building a table or copying a whole buffer.
_BASE, _PER_INPUT_BYTE, _PER_RECORD_BYTE = 50_000, 32, 16

FIGURES = {
    "budget_times": _TIMES,
    "budget_base": _BASE,
    "budget_per_input_byte": _PER_INPUT_BYTE,
    "budget_per_record_byte": _PER_RECORD_BYTE,
}
"""For the instruction."""


def with_budgets(
    cases: Sequence[Case], game: Executable, address: int, record_bytes: int
) -> Iterator[Case]:
    """Each case, with the budget that follows from what the original takes for it."""
    calls = (case.arguments(record_bytes) for case in cases)
    counts = count_instructions(game, game.function(address), calls, room=ROOM)
    for case, count in zip(cases, counts, strict=True):
        spare = _BASE + _PER_INPUT_BYTE * len(case.data) + _PER_RECORD_BYTE * len(case.records)
        yield case.model_copy(update={"budget": _TIMES * count + spare})
