"""Where the harness lies in the guest. It is the same on every back end, and so are pointers."""

import struct

PAGE = 0x10000

DRIVER = 0x0800_0000
THREAD = 0x0801_0000
"""Holds the thread's own variables, after `THREAD_HEAD` bytes that belong to the system."""
STACK = 0x080F_0000
WINDOW = 0x0814_0000
"""Holds the buffers of the current call. The stack grows down from it."""
HEAP = 0x0B20_0000
QUEUE = 0x0C00_0000
"""Holds the address of the current call, and then a batch of calls."""
END = 0x1000_0000

THREAD_HEAD = 0x100
THREAD_POINTER = THREAD + THREAD_HEAD + 0x7000
QUEUE_BYTES = 2 << 20
MOST_ROOM = 48 << 20
FILL = b"\xa5"
"""What the window holds beyond the buffers and their guards."""

SLOTS, REGISTER_SLOTS, FLOATS, VECTORS = 32, 8, 13, 12
"""Arguments take doublewords, of which the first lie in registers and the rest on the stack."""
FIRST_SLOT = 48
# The ABI lets a routine write to its caller's frame, up to the end of its arguments.
STACK_POINTER = WINDOW - FIRST_SLOT - 8 * SLOTS - 16
# The driver's orders and results lie at the far end of the stack.
ORDERS = struct.Struct(f">{16 * VECTORS}s{2 + SLOTS}Q{FLOATS}d8x")
"""The vectors, the address, the TOC, the doublewords and the floats."""
KEPT_INTEGERS = range(13, 32)
KEPT_FLOATS = range(14, 32)
KEPT_NAMES = (
    *("r1", "r2"),
    *(f"r{number}" for number in KEPT_INTEGERS),
    *(f"f{number}" for number in KEPT_FLOATS),
)
KEPT = struct.Struct(f">{len(KEPT_NAMES)}Q")
RESULTS = struct.Struct(f">16sdQ{KEPT.size}sQ")
"""v2, f1, r3, the registers that a routine must preserve, and cr."""
CONTROL_BYTES = ORDERS.size + RESULTS.size
CANARIES = (
    THREAD_POINTER,
    *(0x4B45_5054_C0DE_0000 + 0x0101 * index for index in range(1, len(KEPT_NAMES) - 2)),
)
"""What those registers hold when a routine is called, from r13 on."""
CONDITION_CANARY = 0x005A_6000

DOUBLE = struct.Struct(">d")
REQUEST_AT = STACK + CONTROL_BYTES
REQUEST = struct.Struct(f">{REGISTER_SLOTS}Q{FLOATS}dQQ")
"""A call of an import: its registers, r1 and its number. The answer replaces r3 and f1."""


def is_harness(address: int) -> bool:
    """Whether an address is ours, and no part of the executable."""
    return DRIVER <= address < END
