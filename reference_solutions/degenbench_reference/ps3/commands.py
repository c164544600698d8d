"""The command `ps3 lift`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench.kit import Output
from degenbench_hw import read_executable
from degenbench_reference.ps3.lift import lift as lift_function


def lift(
    original: Annotated[Path, Argument(metavar="ORIGINAL.elf", help="A PPU executable.")],
    *,
    entry: Annotated[str, Option(metavar="ADDRESS_OR_SYMBOL", help="The routine.")],
    name: Annotated[str, Option("--name", metavar="NAME", help="Its name in C.")] = "decode",
) -> Output:
    """Print a routine of a PPU executable as portable C."""
    executable = read_executable(original)
    source = lift_function(executable, executable.function(entry), name=name, returns="int64_t")
    return Output({"format": 1, "source": source}, source.rstrip())
