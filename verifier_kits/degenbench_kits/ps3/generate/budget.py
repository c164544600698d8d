"""How many instructions an answer may take: ample for C, and too few for an interpreter."""

# Decoders in C take up to 3.2 times the original's instructions, and an interpreter 10 to 40.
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


def budget_for(executed: int, input_bytes: int, record_bytes: int) -> int:
    """For a call in which the original executes so many instructions, on buffers of these sizes."""
    spare = _BASE + _PER_INPUT_BYTE * input_bytes + _PER_RECORD_BYTE * record_bytes
    return _TIMES * executed + spare
