"""The commands `ps3 find` and `ps3 lift`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench.kit import Output, read_file, table
from degenbench_hw import at_first_call, read_declarations, read_executable, receivers_of
from degenbench_reference.ps3.lift import lift as lift_function


def find(
    original: Annotated[Path, Argument(metavar="ORIGINAL.elf", help="A PPU executable.")],
    data: Annotated[Path, Argument(metavar="FILE", help="Bytes that the program holds or makes.")],
) -> Output:
    """Run a PPU executable, and list the functions that are handed a file's bytes."""
    found = receivers_of(read_executable(original), read_file(data))
    rows = [
        [f"{each.function.address:#x}", f"r{each.register}", " ".join(map(hex, each.arguments))]
        for each in found
    ]
    receivers = [
        {"address": each.function.address, "register": each.register, "arguments": each.arguments}
        for each in found
    ]
    text = table([["function", "pointer", "r3 to r10"], *rows])
    return Output({"format": 1, "receivers": receivers}, text)


def lift(
    original: Annotated[Path, Argument(metavar="ORIGINAL.elf", help="A PPU executable.")],
    *,
    entry: Annotated[str, Option(metavar="ADDRESS_OR_SYMBOL", help="The routine.")],
    name: Annotated[
        str | None,
        Option("--name", metavar="NAME", help="Its name in C: the prototype's, or decode."),
    ] = None,
    prototype: Annotated[
        str, Option(metavar="C_OR_FILE", help="Its C declaration, and those of imports.")
    ] = "",
    keep: Annotated[
        list[str] | None,
        Option(metavar="ADDRESS_OR_SYMBOL", help="A further function or variable to take in."),
    ] = None,
    all_data: Annotated[bool, Option("--all-data", help="Keep all of the memory.")] = False,
    started: Annotated[
        bool, Option("--started", help="Run the program, and take its memory at the first call.")
    ] = False,
) -> Output:
    """Print a routine of a PPU executable as portable C."""
    executable = read_executable(original)
    if started:
        executable = at_first_call(executable, executable.function(entry))
    source = lift_function(
        executable,
        executable.function(entry),
        name=name or (None if prototype else "decode"),
        prototype=prototype and read_declarations(prototype),
        keep=keep or (),
        all_data=all_data,
    )
    return Output({"format": 1, "source": source}, source.rstrip())
