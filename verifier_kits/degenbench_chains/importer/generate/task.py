"""Writing the steps of a task."""

from base64 import b64encode
from collections.abc import Hashable, Iterator
from pathlib import Path

from degenbench import Task
from degenbench.kit import Draft, Generated, Step, Stream, fill_template, write_json
from degenbench_chains.importer.generate.cases import Drawn, Import, cases_of
from degenbench_chains.importer.generate.deliveries import deliveries
from degenbench_chains.importer.generate.mail import Post
from degenbench_chains.importer.generate.rules import Rules
from degenbench_chains.importer.generate.stores import Files, write_collection
from degenbench_chains.importer.shared import (
    CASES,
    PROGRAM,
    TRUTH,
    Case,
    Cases,
    Delivered,
    Run,
    Truth,
)
from degenbench_chains.importer.variant import ImporterVariant

_MEANINGS = {"D": "draft", "F": "flagged", "R": "replied", "S": "seen", "T": "deleted"}


def generate(draft: Draft[ImporterVariant]) -> Generated:
    """A step's truth covers the cases of all steps so far, since it may have changed a rule."""
    rules, drawn = Rules.draw(draft.stream.fork("rules")), dict[str, Drawn]()
    for step in draft.steps:
        rules, stream = rules.after(step.name), draft.stream.fork(step.name)
        hidden, shown = (Post(stream.fork(it), rules, draft.variant.messages) for it in "hs")
        own = cases_of(step.name, hidden)
        drawn |= {f"{step.name}/{case.name}": case for case in own}
        cases = tuple(_stored(case, rules, stream) for case in own)
        write_json(step.private.parent / CASES, Cases(cases=cases, domain=hidden.domain))
        truth = {name: tuple(_deliveries_of(case, rules)) for name, case in drawn.items()}
        write_json(step.private.parent / TRUTH, Truth(deliveries=truth))
        _write_sample(cases_of(step.name, shown)[0].imports[0], rules, stream, step.public)
        step.blanks.update(_blanks(rules))
        program = fill_template(__package__, "reference.py.in", step.blanks)
        (step.reference / PROGRAM).write_text(program, encoding="utf-8")
    return Generated()


def secrets(task: Task) -> dict[str, bytes]:
    """What marks the hidden mail of a step."""
    step = Step.of(task)
    return {"the hidden mail": step.read_model(CASES, Cases).domain.encode()}


def _files_of(one: Import, rules: Rules, stream: Stream) -> Files:
    """A mailbox has another name in each run, and the names are in no order."""
    return write_collection(one.boxes, rules, [f"box-{stream.token(6)}" for _ in one.boxes])


def _stored(case: Drawn, rules: Rules, stream: Stream) -> Case:
    runs = (
        Run(
            source={k: b64encode(v).decode() for k, v in _files_of(it, rules, stream).items()},
            folders=tuple(box.folder for box in it.boxes),
            client=it.client,
            is_killed=it.is_killed,
            is_anew=it.is_anew,
        )
        for it in case.imports
    )
    return Case(name=case.name, is_core=case.is_core, runs=tuple(runs))


def _deliveries_of(case: Drawn, rules: Rules) -> Iterator[tuple[Delivered, ...]]:
    ledger: set[Hashable] = set()
    for each in case.imports:
        ledger = set() if each.is_anew else ledger
        yield tuple(deliveries(each.boxes, rules, ledger))


def _write_sample(sample: Import, rules: Rules, stream: Stream, public: Path) -> None:
    for name, data in _files_of(sample, rules, stream).items():
        (path := public / "sample" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    due = deliveries(sample.boxes, rules, set())
    write_json(public / "sample-result.json", [each.model_dump() for each in due])


def _blanks(rules: Rules) -> dict[str, object]:
    def meet(one: str, other: str) -> bool:
        """Whether this step is the one that brings the two together."""
        return one in rules and other in rules and rules.steps[-1] in (one, other)

    rows = (
        f"| `{f}` | {_MEANINGS[f]} | `{h}` | `{mark}` |" for f, (h, mark) in rules.marks.items()
    )
    marks = (f'    "{f}": (b"{h.lower()}", b"{mark}"),' for f, (h, mark) in rules.marks.items())
    return {
        "step": rules.steps[-1],
        "has": rules.steps,
        "meet": meet,
        "flag_rows": "\n".join(rows),
        "flag_entries": "\n".join(marks),
        "kept": rules.kept,
        "stamp": rules.stamp,
        "trash": rules.trash,
    }
