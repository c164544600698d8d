"""The command `ps3 lift`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench.kit import Output
from degenbench_hw import read_declarations, read_executable
from degenbench_reference.ps3.lift import lift as lift_function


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
) -> Output:
    """Print a routine of a PPU executable as portable C."""
    executable = read_executable(original)
    source = lift_function(
        executable,
        executable.function(entry),
        name=name or (None if prototype else "decode"),
        prototype=prototype and read_declarations(prototype),
        keep=keep or (),
        all_data=all_data,
    )
    return Output({"format": 1, "source": source}, source.rstrip())
