"""Where the harness lies in the guest. It is the same on every back end, and so are pointers."""

import struct

PAGE = 0x10000

DRIVER = 0x0800_0000
STACK = 0x0810_0000
WINDOW = 0x0814_0000
"""Holds the buffers of the current call. The stack grows down from it."""
QUEUE = 0x0C00_0000
"""Holds the address of the current call, and then a batch of calls."""
END = 0x1000_0000

QUEUE_BYTES = 2 << 20
MOST_ROOM = 48 << 20
FILL = b"\xa5"
"""What the window holds beyond the buffers and their guards."""

# The ABI lets a routine write to the first 112 bytes of its caller's frame.
STACK_POINTER = WINDOW - 128
# The driver's orders and results lie at the far end of the stack.
ORDERS = struct.Struct(">10Q")
"""The address, the TOC and eight arguments."""
KEPT_INTEGERS = range(13, 32)
KEPT_FLOATS = range(14, 32)
RESULT_NAMES = (
    *("r3", "r1", "r2"),
    *(f"r{number}" for number in KEPT_INTEGERS),
    *(f"f{number}" for number in KEPT_FLOATS),
    "cr",
)
RESULTS = struct.Struct(f">{len(RESULT_NAMES)}Q")
CONTROL_BYTES = ORDERS.size + RESULTS.size
CANARIES = tuple(0x4B45_5054_C0DE_0000 + 0x0101 * index for index in range(len(RESULT_NAMES) - 4))
"""What the registers that a routine must preserve hold when it is called."""
CONDITION_CANARY = 0x005A_6000
