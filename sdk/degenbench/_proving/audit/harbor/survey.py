"""Finding out what a task's answer is, and what else its image holds."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePosixPath

from degenbench._proving.audit.harbor.probing.answer import Answer, AnswerFile
from degenbench._proving.audit.harbor.probing.instruction import Instruction
from degenbench._proving.audit.harbor.probing.shortcuts import KEY_NAME, VERDICT_NAME
from degenbench._proving.audit.harbor.running import files
from degenbench._proving.audit.harbor.running.scene import Scene
from degenbench._proving.audit.harbor.running.stage import Grade, Stage
from degenbench._proving.audit.harbor.running.task import MAIN

MOST_FILES = 6

_MOST_CANDIDATES = 60
_MOST_TRACED = 1000
_MOST_BYTES = 32 << 20
_SMALL = 1 << 20
_EXAMPLES = ("example", "sample", "case", "test")


class Survey:
    """Looks at one step's containers while its solution and tests run."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.instruction = Instruction(stage.step.instruction)
        self.present: dict[str, int] = {}
        """The task's own files once it is solved, with their sizes."""
        self.changed: dict[str, int] = {}
        self.verdicts: dict[str, bytes] = {}
        """Files in which the tests seem to keep their result."""
        self.snapshot: str | None = None
        self._contents: dict[str, bytes] = {}
        self._repeats: list[dict[str, bytes]] = []
        self._originals: dict[str, bytes] = {}
        self._visible: dict[str, bytes] = {}
        self._trace = files.Trace()

    def first_run(self) -> tuple[Grade, str]:
        """Solve and test. Returns also what the solution printed."""
        with self.stage.unsolved() as scene:
            said = self.stage.solve(scene, files.SET_MARK).said
            self.changed, self.present = files.changed_files(scene), files.own_files(scene)
            self._contents = files.read_files(scene, self._candidates())
            if len(self.stage.services) == 1:
                self.snapshot = self.stage.images.snapshot(scene.container())
            return self.stage.verify(scene), said

    def another_run(self) -> tuple[Grade, str]:
        """The same again, which shows the values that vary."""
        with self.stage.unsolved() as scene:
            said = self.stage.solve(scene).said
            self._repeats.append(files.read_files(scene, self._contents))
            return self.stage.verify(scene), said

    def idle_run(self) -> Grade:
        """Do nothing, and see what the agent can read."""
        with self.stage.unsolved() as scene:
            self._originals = files.read_files(scene, self._contents)
            user = self.stage.step.agent.user
            self._visible = files.read_files(scene, self._telling_files(), user)
            return self.stage.verify(scene)

    @contextmanager
    def watch(self, scene: Scene) -> Iterator[None]:
        """Trace the tests while they judge the right answer."""
        with files.tracing(scene, self._traced(), self._trace):
            yield
        self.verdicts = files.read_files(scene, self._verdict_files())

    def answer(self) -> Answer:
        """The changed files that the tests read or the instruction names."""
        found = [self._as_file(path, data) for path, data in self._contents.items()]
        # What the tests write anew is the output of a program that they run.
        made_anew = self._trace.written.keys() | self._trace.removed
        found = [each for each in found if each.is_program or each.path not in made_anew]
        named = [each for each in found if self.instruction.names_file(each.path)]
        others = [each for each in found if each not in named and self._is_evidence(each.path)]
        others = others or [each for each in found if each.is_read and not named]
        chosen = sorted(named, key=lambda each: not each.is_read) + others
        return Answer(
            instruction=self.instruction,
            files=chosen[:MOST_FILES],
            visible=self._visible,
            read_by_tests=frozenset(self._trace.read),
        )

    def _as_file(self, path: str, data: bytes) -> AnswerFile:
        return AnswerFile(
            path=path,
            data=data,
            is_whole=len(data) < files.LARGEST,
            is_read=self._was_read(path) or self._may_be_read_unseen(path),
            original=self._originals.get(path),
            repeats=[each.get(path, b"") for each in self._repeats],
        )

    def _was_read(self, path: str) -> bool:
        """Python reads the compiled file in place of its source."""
        file = PurePosixPath(path)
        compiled = f"{file.parent / '__pycache__' / file.stem}."
        return any(each == path or each.startswith(compiled) for each in self._trace.read)

    def _may_be_read_unseen(self, path: str) -> bool:
        main = next(each for each in self.stage.services if each.name == MAIN)
        shared = (place.partition(":")[0] for _, place in main.volumes)
        return self._trace.is_blind or any(map(PurePosixPath(path).is_relative_to, shared))

    def _is_evidence(self, path: str) -> bool:
        is_asked = self.instruction.names_folder_of(path) is not None
        return self._was_read(path) or (is_asked and self._may_be_read_unseen(path))

    def _candidates(self) -> list[str]:
        def likelihood(path: str) -> tuple[bool, bool, int]:
            named = self.instruction.names_file(path), self.instruction.names_folder_of(path)
            return not named[0], not named[1], path.count("/")

        paths = [path for path in self.changed if "/__pycache__/" not in path]
        shallow = sorted(paths, key=lambda path: path.count("/"))[: 10 * _MOST_TRACED]
        return _affordable(sorted(shallow, key=likelihood), self.changed)

    def _given(self) -> list[str]:
        """The small files that the solution left alone, the likeliest keys first."""
        own = "/solution/" if self.stage.solution.folder else "\0"
        paths = [
            path
            for path, size in self.present.items()
            if 0 < size <= _SMALL and path not in self.changed and not path.startswith(own)
        ]
        return sorted(paths, key=lambda p: (not KEY_NAME.search(p), p.startswith(("/etc", "/var"))))

    def _traced(self) -> list[str]:
        compiled = [path for path in self.changed if "/__pycache__/" in path]
        given = [
            p for p in self._given() if KEY_NAME.search(p) or not p.startswith(("/etc", "/var"))
        ]
        traced = [*self._contents, *compiled[:_MOST_TRACED]]
        return traced + _affordable(given, self.present, _MOST_TRACED)

    def _telling_files(self) -> list[str]:
        """Those that may be a key or an example. The solution's folder may be in the image too."""
        sizes = {len(data) + off for data in self._contents.values() for off in (-1, 0, 1)}
        paths = [
            path
            for path in self._given()
            if KEY_NAME.search(path)
            or path in self._trace.read
            or self.present[path] in sizes
            or any(word in path.lower() for word in _EXAMPLES)
        ]
        paths.sort(key=lambda path: path not in self._trace.read)
        own = [] if self.stage.earlier else ["/solution/solve.sh"]
        return [*_affordable(paths, self.present), *own]

    def _verdict_files(self) -> list[str]:
        paths = [
            path
            for path, size in self._trace.written.items()
            if size <= _SMALL and VERDICT_NAME.search(PurePosixPath(path).name)
            if path not in ("/logs/verifier/reward.txt", "/logs/verifier/reward.json")
            if not self.instruction.names_file(path) and "/pytest-of-" not in path
        ]
        return paths[:MOST_FILES]


def _affordable(
    paths: Iterable[str], sizes: Mapping[str, int], most: int = _MOST_CANDIDATES
) -> list[str]:
    chosen: list[str] = []
    room = _MOST_BYTES
    for path in paths:
        if len(chosen) < most and (size := min(sizes[path], files.LARGEST)) <= room:
            chosen.append(path)
            room -= size
    return chosen
