"""Fresh containers with the right answer in them, made in the cheapest way in which it passes.

1. One call of the engine on a snapshot that has the tests and what they install.
2. A snapshot of the solved container, started and tested as Harbor would.
3. A new run of the solution, as sidecars, volumes and living processes need.
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from degenbench._base.errors import Unavailable
from degenbench._proving.audit.harbor.running import files
from degenbench._proving.audit.harbor.running.images import new_name
from degenbench._proving.audit.harbor.running.scene import FROM_STDIN, Scene, encoded, started
from degenbench._proving.audit.harbor.running.stage import (
    BEFORE_TESTS,
    TESTS,
    Grade,
    Stage,
    Watch,
    read_grade,
)
from degenbench._proving.audit.harbor.running.task import resolved

_SCRIPT_FAILED = 99


@dataclass
class Copies:
    """The copies for one step. `snapshot` is an image of its only container, solved."""

    stage: Stage
    due: Grade
    snapshot: str | None
    _one_call: list[str] | None = None

    def choose(self, watch: Watch) -> None:
        """Find the way, on the right answer. `watch` sees the tests judge that."""
        step = self.stage.step
        is_plain = not step.is_separate and not step.verifier.collect
        with tempfile.TemporaryFile() as installed:

            @contextmanager
            def saving(scene: Scene) -> Iterator[None]:
                with watch(scene):
                    yield
                if is_plain:
                    files.save_installed(scene, installed)

            if self.snapshot and not self._passes(saving):
                self.snapshot = None
            if not self.snapshot:
                self._passes(watch)
            elif is_plain and step.agent.user == step.verifier.user:
                with self.solved() as scene:
                    if installed.seek(0, 2):
                        scene.as_root("keep the tests' tools", "tar -xf - -C / || :", installed)
                    scene.upload(step.tests, "/tests", BEFORE_TESTS)
                    image = self.stage.images.snapshot(scene.container())
                self._choose_one_call(image)

    @contextmanager
    def solved(self) -> Iterator[Scene]:
        """Running containers with the right answer in them."""
        stage = self.stage
        if self.snapshot:
            main = replace(stage.services[0], image=self.snapshot, copies=())
            with started(stage.images.engine, [main], has_network=stage.has_network) as scene:
                scene.wait_for(stage.task.environment.healthcheck)
                yield scene
        else:
            with stage.unsolved() as scene:
                stage.solve(scene)
                yield scene

    def grade(self, script: str) -> Grade | None:
        """Change the answer in a fresh copy, and test it. None if the script fails."""
        if self._one_call is None:
            with self.solved() as scene:
                return self.stage.attempt(scene, script, self.due.patience)[1]
        engine, name, start = self.stage.images.engine, new_name(), time.monotonic()
        whole = f"(set -e\n{script}\n) >/dev/null\n[ $? = 0 ] || exit {_SCRIPT_FAILED}\n{TESTS}"
        arguments = ["run", "--rm", "--interactive", f"--name={name}", *self._one_call]
        reply = None
        try:
            reply = engine.call(*arguments, stdin=encoded(whole), seconds=self.due.patience)
        finally:
            if reply is None or reply.code is None:
                engine.clean_up("rm", "-fv", name)
        return None if reply.code == _SCRIPT_FAILED else read_grade(reply, time.monotonic() - start)

    def _choose_one_call(self, image: str) -> None:
        verifier = self.stage.step.verifier
        options = [*self.stage.services[0].options, "--stop-timeout=0", "--entrypoint=bash"]
        options += [f"--env={k}={v}" for k, v in resolved(verifier.env, self.stage.granted).items()]
        options += [] if verifier.user is None else [f"--user={verifier.user}"]
        # Setting up a network takes as long as all the rest.
        closed = ["--network=none"]
        for network in [closed, []] if self.stage.has_network else [closed]:
            self._one_call = [*options, *network, image, *FROM_STDIN]
            grade = self.grade(":")
            if grade and grade.reaches(self.due) and grade.seconds < self.due.seconds + 3:
                return
        self._one_call = None

    def _passes(self, watch: Watch) -> bool:
        try:
            with self.solved() as scene:
                return self.stage.verify(scene, watch, self.due.patience).reaches(self.due)
        except Unavailable:
            if self.snapshot:
                return False
            raise
