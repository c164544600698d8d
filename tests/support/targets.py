"""Building the C core with a target from `tests/native/c`, and the inputs for each target."""

import random
import subprocess

from support import samples
from support.machine import ROOT

FOLDER = ROOT / "tests/native/c"
TARGETS = ("body", "tar", "mbox")
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def build(compiler, flags, folder, mains=()):
    """A program for each target, by name."""
    source = ROOT / "native/src"
    common = [*source.glob("*.c"), *source.glob("kernels/*.c"), FOLDER / "compare.c", *mains]
    command = [compiler, "-std=gnu11", "-O1", "-g", "-Wall", "-Wextra", f"-I{source}", *flags]
    subprocess.run([*command, "-c", *common], cwd=folder, check=True)
    objects = list(folder.glob("*.o"))
    for name in TARGETS:
        files = [FOLDER / f"{name}_target.c", *objects, "-pthread", "-ldl"]
        subprocess.run([*command, *files, "-o", folder / name], check=True)
    return {name: folder / name for name in TARGETS}


def inputs(target, count):
    """Each begins with the byte that holds the target's options."""
    draw = random.Random(target)
    for index in range(count):
        option = draw.randrange(256)
        if target == "body":
            yield bytes([option]) + samples.body(draw, option & 3)
        else:
            yield bytes([option]) + getattr(samples, target)(draw, 6 if index % 50 else 600)
