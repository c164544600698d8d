"""What a kit and an oracle are, and the values that pass between them and the SDK."""

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Generic, Self

from degenbench._base.errors import DegenbenchError, Unavailable, extra_cure
from degenbench._model.findings import Findings
from degenbench._model.stream import Stream
from degenbench._model.submission import Submission
from degenbench._model.task import Step, Task
from degenbench._model.variant import V
from degenbench._sandbox.settings import Ended, Launch, Sandbox


@dataclass(frozen=True)
class Need:
    """Something that a family needs on the machine. `doctor` lists each with its cure."""

    name: str
    cure: str
    is_met: Callable[[], bool]
    packages: Sequence[str] = ()
    """The Debian packages that meet it, for exports that build an image.

    `{name}` in one stands for the version of that tool with which the task was made.
    """
    repository: str = ""
    """A shell command that adds a source of those packages, for a base image that offers none."""

    @classmethod
    def program(cls, name: str, package: str, *, path: str | None = None) -> Self:
        """A program from a Debian package, looked for on `path`, by default PATH."""
        cure = f"sudo apt-get install {package}"
        return cls(name, cure, lambda: bool(shutil.which(name, path=path)), package.split())

    @classmethod
    def module(cls, name: str, extra: str) -> Self:
        """A Python module that one of degenbench's extras brings."""
        return cls(name, extra_cure(extra), lambda: bool(find_spec(name)))

    def require(self) -> None:
        """Raise `Unavailable` unless the need is met."""
        if not self.is_met():
            raise Unavailable(f"{self.name} is missing; to get it: {self.cure}")


@dataclass(frozen=True, kw_only=True)
class StepDraft:
    """One step of a chain in the making: three folders for the generator to fill."""

    number: int
    name: str
    public: Path
    """All that is in the solver's input during this step."""
    private: Path
    reference: Path
    """All of the output once this step is done right. Only the last step may leave it empty."""
    blanks: dict[str, object] = field(default_factory=dict)
    """For this step's texts, over `Generated.blanks`."""


@dataclass(frozen=True, kw_only=True)
class Draft(Generic[V]):
    """A task in the making. A generator never sees the seed, only the stream drawn from it."""

    variant: V
    stream: Stream
    public: Path
    private: Path
    material: Mapping[str, bytes] = field(default_factory=dict)
    """The designer's own files by relative path, if the kit takes any. Refuse unfit ones with
    `UsageError`."""
    steps: Sequence[StepDraft] = ()
    """Those of a chain, which leaves `public` empty."""

    @property
    def root(self) -> Path:
        """The task's folder, which holds `public` and `private`."""
        return self.public.parent


@dataclass(frozen=True, kw_only=True)
class Generated:
    """What a generator reports back."""

    blanks: Mapping[str, object] = field(default_factory=dict)
    """The value of each `{{name}}` and `{% if name %}` in `instruction.md` and `plan.md`."""
    tools: Mapping[str, str] = field(default_factory=dict)
    """The version of each outside program that shaped the files."""


@dataclass(frozen=True, kw_only=True)
class Site:
    """What a kit's `world` is given: the task, and the address and folders to set it up on."""

    task: Task
    host: str
    """The address to listen on."""
    observed: Path
    """The folder for the world's logs. Write a line before the reply that it records."""
    work: Path
    """The solver's folder, with `input`, `output` and `home`. It can put links anywhere there."""
    sandbox: Sandbox
    """The solver's isolation and budget."""

    @property
    def hide(self) -> tuple[Path, ...]:
        """The folders that a solver must not see."""
        return self.task.path, self.observed


@dataclass(frozen=True, kw_only=True)
class LiveWorld:
    """A running world. One that only serves has `endpoints`; one to work inside has the rest."""

    endpoints: Mapping[str, str] = field(default_factory=dict)
    """URLs by name, each with a host and a TCP port."""
    exec: Callable[[Launch], Ended] | None = None
    """Runs a solver's command inside the world, in place of the ordinary sandbox."""
    capture: Callable[[Path], None] | None = None
    """Writes the final state into a folder that holds a copy of the solver's output."""
    watches_tmp: bool = False
    """Has the sandbox's `/tmp` and `/dev/shm` lie in the solver's folder, and not in memory."""
    begin_step: Callable[[Step], None] | None = None
    """Prepares each step of a chain, the first too, before the solver learns of it."""


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that an oracle or a trial solver gets: a solver's folders, URLs and commands."""

    input: Path
    output: Path
    endpoints: Mapping[str, str]
    exec: Callable[[Sequence[str]], Ended]
    tell: Callable[[str], None] = lambda text: None
    """Adds a step in words to the run. What the world sees next is shown beside it."""

    def shell(self, script: str, *arguments: str) -> bytes:
        """Run a script with `sh -e` through `exec`, and return what it prints. Raises if it fails.

        `arguments` become `$1`, `$2` and so on, and so need no quoting.
        """
        ended = self.exec(["sh", "-ec", script, "sh", *arguments])
        if ended.returncode:
            said = (ended.stdout[-500:] + ended.stderr[-1000:]).decode(errors="replace").strip()
            raise DegenbenchError(f"a script ended with exit code {ended.returncode}: {said}")
        return ended.stdout


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """All that a checker gets: the task, what the solver delivered, and what our side watched."""

    task: Task
    submission: Submission
    observed: Path | None
    """The world's logs, or None if nobody watched."""
    changed_inputs: Sequence[str] | None
    """The files that the solver altered in its copy of `public/`, or None if nobody watched."""
    sandbox: Sandbox
    """The caller's choice of isolation, for checkers that run submitted code."""
    backend: str | None = None
    """The caller's choice among `Kit.backends`, by default the first."""


@dataclass(frozen=True)
class Trial:
    """A trial answer: a solver, or a change to a copy of the oracle's submission.

    With `caught_by` it is a wrong answer that this check must fail; without, an equivalent.
    """

    name: str
    caught_by: str | None = field(default=None, kw_only=True)
    solve: Callable[[Job], None] | None = field(default=None, kw_only=True)
    change: Callable[[Path], None] | None = field(default=None, kw_only=True)
    breaks_earlier: bool = field(default=False, kw_only=True)
    """In a chain: it passes this step's own cases, and fails one of an earlier step."""

    def __post_init__(self) -> None:
        if (self.solve is None) == (self.change is None):
            raise TypeError(f"trial {self.name!r} needs exactly one of solve and change")


@dataclass(frozen=True)
class Question:
    """A multiple-choice question. The SDK places the right option among the wrong ones."""

    prompt: str
    right: str
    wrong: Sequence[str]
    is_typed: bool = False
    """Whether the answer is typed freely. Only a model that cannot do that gets the options."""

    @classmethod
    def of(cls, prompt: str, right: str, options: Iterable[str]) -> Self:
        """A question whose wrong options are all of `options` but the right one."""
        return cls(prompt, right, [option for option in options if option != right])

    @classmethod
    def among(cls, stream: Stream, options: Iterable[str], prompt: Callable[[str], str]) -> Self:
        """Draw the right option last, so that nothing in the options can give it away.

        `prompt` gets that option, and returns the question that it answers.
        """
        right, *wrong = stream.shuffled(options)
        return cls(prompt(right), right, wrong)


@dataclass(frozen=True, kw_only=True)
class Kit(Generic[V]):
    """A task family as the SDK sees it: how to make a task, serve it, check it and prove the check.

    It is registered under the family's name in the entry-point group `degenbench.kits`. The SDK
    calls `generate` once for each seed, holds `world` open while a solver works, and then calls
    `check`. `validate` takes `trials` and `secrets` to show that the checker is right.
    """

    summary: str
    package: str
    """The package that holds `instruction.md` and `plan.md`."""
    presets: Mapping[str, V]
    default_preset: str
    generator_version: int
    checker_version: int
    generate: Callable[[Draft[V]], Generated]
    check: Callable[[Evidence], Findings]
    outputs: Sequence[str]
    """The paths that the instruction asks for. `validate` puts junk in each."""
    trials: Callable[[Task], Iterable[Trial]]
    secrets: Callable[[Task], Mapping[str, bytes]]
    """Named values that must show neither in `public/` nor in feedback."""
    optional_outputs: Sequence[str] = ()
    """Outputs of only some variants: those whose instruction names them."""
    world: Callable[[Site], AbstractContextManager[LiveWorld]] | None = None
    questions: Callable[[V, Stream], Sequence[Question]] | None = None
    mechanisms: Callable[[Task], Iterable[str]] = lambda task: ()
    """The names of the difficulties that this task has drawn, by which reports sort failures."""
    material: str = ""
    """A sentence on the files that a designer may bring, if the generator takes any."""
    needs: Sequence[Need] = ()
    solver_packages: Sequence[str] = ()
    """The Debian packages with the ordinary tools that the instruction promises a solver."""
    extras: Sequence[str] = ()
    """The extras of its Python distribution that the kit or the oracle needs."""
    solver_inside: bool = False
    """True if the world has `exec`. An export must know without starting it."""
    needs_namespaces: bool = False
    """True if the world or the checker makes namespaces, which an ordinary container forbids."""
    backends: Sequence[str] = ()
    """The engines on which the checker can run. The first gives the verdict of record."""
    answers_transfer: bool | Callable[[V], bool] = False
    """True if one seed's answer may be right for another, as a general program is. A function
    tells that of a variant."""

    def outputs_of(self, task: Task) -> list[str]:
        """The paths that this task asks for."""
        asked = (name for name in self.optional_outputs if name in task.instruction)
        return [*self.outputs, *asked]


@dataclass(frozen=True, kw_only=True)
class Chain(Kit[V]):
    """A kit whose tasks have several steps, each of which builds on what the last has left.

    `generate` fills all of `Draft.steps` at once, and `world` is held open over all that are
    played. `check`, `trials` and `secrets` are called for one `Step` at a time.
    """

    steps: Callable[[V, Stream], Sequence[str]]
    """Draws the names of a task's steps, in order. It is called to plan jobs, so keep it cheap."""
    programs: Sequence[str] = ()
    """The outputs that are source code, whose verbosity and erosion are measured."""


@dataclass(frozen=True, kw_only=True)
class Oracle:
    """A family's reference solver, registered in the entry-point group `degenbench.oracles`.

    It gets only what any solver gets, so its pass shows that a task can be solved.
    """

    solve: Callable[[Job], None]
    version: int
    needs: Sequence[Need] = ()
