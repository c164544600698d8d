"""The data that is kept, as C arrays, and the C that finds an address in them."""

from collections.abc import Iterator, Sequence

from degenbench_hw import Executable, Segment

_BYTES_A_LINE = 24
_MOST_NAMES = 8
_NEAR = 1 << 20


def array_name(block: Segment, executable: Executable) -> str:
    """`ps3 diff` holds a global named `data_ADDRESS` against the original's at that address."""
    is_global = block.writable and executable.read(block.address, 1)
    return f"{'data' if is_global else 'block'}_{block.address:04x}"


def arrays(blocks: Sequence[Segment], executable: Executable) -> Iterator[str]:
    """The lines that define them."""
    for block in blocks:
        inside = (n for n, each in executable.objects if block.address <= each.address < block.end)
        names = [name for name in inside if name.replace(".", "_").isidentifier()]
        if names:
            yield f"/* {', '.join(names[:_MOST_NAMES])}{', ...' * (len(names) > _MOST_NAMES)} */"
        head = f"static {'const ' * (not block.writable)}u8 {array_name(block, executable)}"
        yield f"{head}[{block.size:#x}]" + (" = {" if block.data else ";")
        for start in range(0, len(block.data), _BYTES_A_LINE):
            yield "    " + ",".join(map(str, block.data[start : start + _BYTES_A_LINE])) + ","
        yield from ["};"] if block.data else []


def search(blocks: Sequence[Segment], executable: Executable, depth: int = 1) -> Iterator[str]:
    """The lines of a binary search that returns the copy of `address`."""
    indent = "    " * depth
    if len(blocks) > 2:
        middle = len(blocks) // 2
        yield f"{indent}if (address < {blocks[middle].address:#x}) {{"
        yield from search(blocks[:middle], executable, depth + 1)
        yield f"{indent}}} else {{"
        yield from search(blocks[middle:], executable, depth + 1)
        yield f"{indent}}}"
        return
    for block in blocks:
        offset = f"address - {block.address:#x}"
        yield f"{indent}if ({offset} < {block.size:#x})"
        yield f"{indent}    return (u8 *){array_name(block, executable)} + ({offset});"


def in_image(segments: Sequence[Segment]) -> str:
    """A test of `address` that leaves out wide gaps, as the buffers of `ps3 diff` lie in one."""
    spans: list[tuple[int, int]] = []
    for each in sorted(segments, key=lambda segment: segment.address):
        start = spans.pop()[0] if spans and each.address - spans[-1][1] < _NEAR else each.address
        spans.append((start, each.end))
    later = (f"(u64)(address) - {start:#x} < {end - start:#x}" for start, end in spans[1:])
    # No real pointer lies below the program.
    return " || ".join([f"(u64)(address) < {spans[0][1]:#x}", *later])
