"""What one verification of a `ps3` task costs, and what looping in the guest saves."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import degenbench
from benchmarks.measure import Row, best_seconds, ratio_row
from degenbench_hw import compile_c, load

_CALLS = 200
_LEAST_SAVING = 5


def rows(scratch: Path) -> Iterator[Row]:
    """Each verification includes compiling: the source changes, so nothing is remembered."""
    task = degenbench.generate("ps3", seed=1, out=scratch / "task")
    source, edits = (task.private / "decode.c").read_text(), count()
    (answer := scratch / "answer").mkdir()

    def verify(backend: str) -> None:
        (answer / "decode.c").write_text(f"{source}// {next(edits)}\n")
        assert degenbench.verify(task, answer, backend=backend).outcome == "passed"

    unicorn, qemu = best_seconds(lambda: verify("unicorn"), lambda: verify("qemu"))
    yield Row("`verify` of a `ps3` task, 1,200 inputs", "", f"{unicorn:.2f} s")
    yield Row("the same with `--backend qemu`", "`unicorn`", f"{qemu / unicorn:.1f}× as long")

    program = compile_c("int first(const char *bytes) { return *bytes; }", "first")
    function, calls = program.function("first"), [[bytes(100)]] * _CALLS
    with load(program, "qemu") as machine:
        looped, single = best_seconds(
            lambda: list(machine.call_each(function, calls)),
            lambda: [machine.call(function, *arguments) for arguments in calls],
        )
    times = f"{looped / _CALLS * 1000:.2f} against {single / _CALLS * 1000:.2f} ms a call"
    yield ratio_row("`call_each` on qemu", "`call`", single / looped, times, least=_LEAST_SAVING)
