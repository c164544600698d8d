"""The knowledge condition: one task type for all families, to which kits supply questions."""

import json
import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from string import ascii_uppercase
from typing import Any
from unicodedata import normalize

from degenbench._base.errors import DegenbenchError
from degenbench._base.messages import some
from degenbench._base.stored import Document, Value, write_json
from degenbench._model.findings import Findings, Mismatch
from degenbench._model.kit import Draft, Evidence, Generated, Job, Kit, Trial
from degenbench._model.registry import kit_of
from degenbench._model.task import Task

CHECKER_VERSION = 1
ANSWERS = "answers.json"
REFUSALS = "refusals.json"
OFFERED = "offered.json"


class AnswerKey(Document):
    """The contents of `private/truth.json`."""

    options: int
    answers: dict[str, str]
    """Letters, or with `choices` the text to be typed."""
    choices: dict[str, dict[str, str]] = {}  # noqa: RUF012
    """The options of typed questions, which would be a hint on the public side."""


class Offered(Document):
    """In `observed/`: the model was given the options of typed questions, and so could guess."""


class Refusals(Document):
    """In `observed/`: the questions that a model declined, as we saw it. They are not wrong."""

    questions: tuple[str, ...]


class Asked(Value):
    """A question as a solver gets it, with its options by letter. A typed one has none."""

    id: str
    prompt: str
    options: dict[str, str]

    def with_options(self) -> str:
        """As text for a prompt."""
        options = "".join(f"{letter}. {text}\n" for letter, text in self.options.items())
        return f"{self.prompt}\n\n{options}" if options else f"{self.prompt}\n"


class Sheet(Document):
    """The contents of `public/questions.json`."""

    chance: float
    questions: tuple[Asked, ...]


def questions_of(task: Task) -> tuple[Asked, ...]:
    """The questions of a knowledge task."""
    return task.read_model("public/questions.json", Sheet).questions


def choices_of(task: Task) -> dict[str, dict[str, str]]:
    """The multiple-choice form of each typed question, by its id."""
    return task.read_model("private/truth.json", AnswerKey).choices


def copy_key(task: Task, output: Path) -> None:
    """Stand in for the oracle. Knowledge cannot be derived from the public side."""
    write_json(output / ANSWERS, task.read_model("private/truth.json", AnswerKey).answers)


def kit_for(family: str, condition: str) -> Kit[Any]:
    """The kit that writes, serves, checks and proves a task. Its parameters are the family's."""
    return _quiz_on(family) if condition == "knowledge" else kit_of(family)


@cache
def _quiz_on(family: str) -> Kit[Any]:
    """Only writing the questions loads the family, so they can be answered without it."""
    return Kit(
        summary="Answer questions.",
        package=__package__,
        presets={},
        default_preset="",
        generator_version=0,
        checker_version=CHECKER_VERSION,
        generate=partial(_generate, family),
        check=_check,
        outputs=[ANSWERS],
        trials=_trials,
        secrets=lambda task: {},
        answers_transfer=True,
    )


def _generate(family: str, draft: Draft[Any]) -> Generated:
    ask = kit_of(family).questions
    questions = ask(draft.variant, draft.stream.fork("questions")) if ask else ()
    widths = {len({question.right, *question.wrong}) for question in questions}
    if len(widths) != 1 or widths != {len(question.wrong) + 1 for question in questions}:
        raise DegenbenchError("a kit's questions must all have the same number of distinct options")
    if len(forms := {question.is_typed for question in questions}) > 1:
        raise DegenbenchError("a task's questions must all be typed, or none")
    is_typed = forms.pop()
    letters = ascii_uppercase[: widths.pop()]
    stream = draft.stream.fork("options")
    # Dealt in turn, so that always giving one letter scores at chance.
    deck = stream.shuffled(letters)
    places = stream.shuffled(deck[index % len(deck)] for index in range(len(questions)))
    asked, answers, choices = [], {}, dict[str, dict[str, str]]()
    for number, (question, letter) in enumerate(zip(questions, places, strict=True), start=1):
        texts = stream.shuffled(question.wrong)
        texts.insert(letters.index(letter), question.right)
        name, options = f"q{number:02}", dict(zip(letters, texts, strict=True))
        asked.append(Asked(id=name, prompt=question.prompt, options={} if is_typed else options))
        answers[name] = question.right if is_typed else letter
        choices |= {name: options} if is_typed else {}
    sheet = Sheet(chance=0 if is_typed else 1 / len(letters), questions=tuple(asked))
    write_json(draft.public / "questions.json", sheet)
    key = AnswerKey(options=len(letters), answers=answers, choices=choices)
    write_json(draft.private / "truth.json", key)
    return Generated(blanks={"typed": is_typed})


def _trials(task: Task) -> Iterator[Trial]:
    yield Trial("one_letter", caught_by="answers", solve=_guess_one_letter)
    if choices := choices_of(task):
        hedged = {name: " or ".join(options.values()) for name, options in choices.items()}
        key = task.read_model("private/truth.json", AnswerKey).answers
        respelt = {name: f" `{text.swapcase().replace(',', ' , ')}`" for name, text in key.items()}
        yield Trial("every_option", caught_by="answers", change=partial(_deliver, hedged))
        yield Trial("respelt", change=partial(_deliver, respelt))


def _deliver(answers: dict[str, str], submission: Path) -> None:
    write_json(submission / ANSWERS, answers)


def _guess_one_letter(job: Job) -> None:
    """The wrong answer that takes the first option everywhere."""
    questions = json.loads((job.input / "questions.json").read_bytes())["questions"]
    write_json(job.output / ANSWERS, {question["id"]: "A" for question in questions})


def _check(evidence: Evidence) -> Findings:
    """Pass only if every answer is right; the figure to report is the measure `accuracy`."""
    key = evidence.task.read_model("private/truth.json", AnswerKey)
    findings = Findings(attempted=not evidence.submission.is_empty())
    right: list[str] = []

    def answers_are_right() -> str:
        given = evidence.submission.read_json(ANSWERS)
        if not isinstance(given, dict):
            raise Mismatch(f"{ANSWERS} is not a JSON object")
        is_right = _is_typed_right if key.choices else _is_the_letter
        right.extend(name for name, it in key.answers.items() if is_right(given.get(name), it))
        if strays := sorted(given.keys() - key.answers.keys()):
            raise Mismatch(f"{ANSWERS} answers questions that were not asked: {some(strays)}")
        if wrong := [name for name in key.answers if name not in right]:
            raise Mismatch(
                "not every answer is right",
                expected=some(f"{name}: {key.answers[name]}" for name in wrong),
                observed=some(f"{name}: {given.get(name)!r}" for name in wrong),
            )
        return f"{len(right)} right answers"

    findings.check("answers", f"{len(key.answers)} right answers", answers_are_right)
    refused = _refused_in(evidence.observed) & key.answers.keys() - {*right}
    findings.measure("accuracy", len(right), len(key.answers) - len(refused))
    if refused:
        findings.measure("refused", len(refused), len(key.answers))
    had_options = not key.choices or (evidence.observed and (evidence.observed / OFFERED).exists())
    findings.measure("chance", 1 if had_options else 0, key.options)
    findings.progress = len(right) / len(key.answers)
    return findings


def _is_the_letter(given: object, letter: str) -> bool:
    return isinstance(given, str) and given.strip().upper() == letter


def _is_typed_right(given: object, right: str) -> bool:
    """Exactly, but for case, spacing, Markdown, `0x`, and commas between thousands."""
    if type(given) not in (str, int):
        return False
    typed, right = (
        re.sub(r"[\s`*]|\b0x", "", normalize("NFC", str(each)).casefold()).replace("\u2212", "-")
        for each in (given, right)
    )
    is_number = re.fullmatch(r"-?[1-9]\d*", right)
    return typed == right or bool(is_number and typed == f"{int(right):,}")


def _refused_in(observed: Path | None) -> set[str]:
    if observed is None or not (observed / REFUSALS).exists():
        return set()
    return set(Refusals.model_validate_json((observed / REFUSALS).read_bytes()).questions)
