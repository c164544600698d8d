"""One step of a task, from the start of its containers to its reward."""

import shlex
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from statistics import fmean

from degenbench._base.errors import Unavailable
from degenbench._proving.audit.harbor.running.compose import Service, read_services
from degenbench._proving.audit.harbor.running.engine import Reply, last_lines
from degenbench._proving.audit.harbor.running.images import Images
from degenbench._proving.audit.harbor.running.scene import Scene, started
from degenbench._proving.audit.harbor.running.task import (
    COMPOSE_FILE,
    MAIN,
    Artifact,
    Environment,
    HarborTask,
    Step,
    resolved,
)
from degenbench._proving.audit.rewards import REWARD_FILES, parse_rewards

Watch = Callable[[Scene], AbstractContextManager[None]]
"""Is entered just before the tests run, with the containers in which they do."""

_LOGS = "mkdir -p /logs/agent /logs/verifier /logs/artifacts && chmod 777 /logs/*/"
BEFORE_TESTS = (
    "rm -f /logs/verifier/reward.txt /logs/verifier/reward.json && chmod +x /tests/test.sh"
)
TESTS = f"""\
(/tests/test.sh) >/logs/verifier/test-stdout.txt 2>&1
cd /logs/verifier
tail -c 20000 test-stdout.txt | tr -d '\\0'
for name in {" ".join(REWARD_FILES)}; do
  if [ -e $name ]; then printf '\\0%s\\0' $name; head -c 1000000 $name; break; fi
done
"""
_SOLVE = """\
(%s) >/logs/agent/oracle.txt 2>&1
status=$?
tail -c 20000 /logs/agent/oracle.txt
: >/logs/agent/oracle.txt
exit $status
"""
_VERIFIER_SECONDS = 600
_AGENT_SECONDS = 3600


@dataclass(frozen=True)
class Grade:
    """What the tests said. Without `rewards`, Harbor would book an error."""

    rewards: Mapping[str, float] | None
    output: str
    seconds: float
    problem: str = ""

    @property
    def score(self) -> float | None:
        """The reward, or the mean of several."""
        return fmean(self.rewards.values()) if self.rewards else None

    @property
    def patience(self) -> float:
        """How long the same tests may take for another answer."""
        return max(30, 5 * self.seconds)

    @property
    def is_full(self) -> bool:
        """Of several rewards without a main one, some may be mere measures."""
        return bool(self.rewards and max(self.rewards.values()) >= 1 - 1e-9)

    def reaches(self, due: "Grade") -> bool:
        """Whether each reward is as high as in `due`."""
        own = self.rewards or {}
        return all(name in own and own[name] >= it for name, it in (due.rewards or {}).items())

    def __str__(self) -> str:
        return ", ".join(f"{k} {v:g}" for k, v in (self.rewards or {}).items()) or self.problem


@dataclass(frozen=True, kw_only=True)
class Solution:
    """A script, and the folder that it expects at /solution."""

    script: str = "/solution/solve.sh"
    folder: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Stage:
    """A step, with all that it takes to run it. The steps before it are solved first."""

    task: HarborTask
    step: Step
    solution: Solution
    earlier: Sequence["Stage"]
    images: Images
    granted: Mapping[str, str]
    privileged: bool

    @cached_property
    def services(self) -> list[Service]:
        """The agent's container and its sidecars, built."""
        return self._built(self.task.folder / "environment", self.task.environment)

    @property
    def has_network(self) -> bool:
        """A container keeps one network, so it is open if any phase in it wants that."""
        phases = [self.step.agent] + [self.step.verifier] * (not self.step.is_separate)
        return any(phase.has_network(self.task.environment) for phase in phases)

    def build(self) -> None:
        """Build every image that the step needs."""
        if self.services and self.step.is_separate:
            self._built(*self._verifier[:2])

    @contextmanager
    def unsolved(self) -> Iterator[Scene]:
        """The containers as the agent finds them."""
        with started(self.images.engine, self.services, has_network=self.has_network) as scene:
            self._prepare(scene, self.task.folder / "environment", self.task.environment)
            for stage in self.earlier:
                stage._enter(scene)
                stage.solve(scene)
                # A sidecar may learn only from these that a step has ended.
                stage._collect(scene, goes_on=True)
                if stage.solution.folder:
                    scene.as_root("remove a solution", "rm -rf /solution")
            self._enter(scene)
            yield scene

    def solve(self, scene: Scene, first: str = ":") -> Reply:
        """Run the solution. Root runs `first` once the solution's own files are in place."""
        if self.solution.folder:
            then = f"chmod +x /solution/solve.sh && {first}"
            scene.upload([self.solution.folder], "/solution", then)
        else:
            scene.as_root("prepare the answer", first)
        variables = {"DEBIAN_FRONTEND": "noninteractive"}
        variables |= resolved(self.task.solution_env, self.granted)
        return self.act(scene, _SOLVE % f"{self.solution.script}\n", variables)

    def act(self, scene: Scene, script: str, env: Mapping[str, str] | None = None) -> Reply:
        """Run a script with the agent's rights."""
        agent = self.step.agent
        return scene.run(
            script, user=agent.user, env=env, seconds=agent.timeout_sec or _AGENT_SECONDS
        )

    def attempt(
        self, scene: Scene, script: str, seconds: float | None = None
    ) -> tuple[Reply, Grade | None]:
        """Run a trial's script, and the tests unless it fails: a pass would then prove nothing."""
        reply = self.act(scene, f"set -e\n{script}")
        return reply, self.verify(scene, seconds=seconds) if reply.code == 0 else None

    def verify(
        self, scene: Scene, watch: Watch | None = None, seconds: float | None = None
    ) -> Grade:
        """Run the tests on what the agent has left, within `seconds` if those are fewer."""
        verifier = self.step.verifier
        allowed = verifier.timeout_sec or _VERIFIER_SECONDS
        with self._for_tests(scene) as place, watch(place) if watch else nullcontext():
            start = time.monotonic()
            reply = place.run(
                TESTS,
                user=verifier.user,
                env=resolved(verifier.env, self.granted),
                seconds=min(allowed, seconds or allowed),
            )
            return read_grade(reply, time.monotonic() - start)

    @cached_property
    def _verifier(self) -> tuple[Path, Environment, bool]:
        """A separate verifier's definition, and whether its image holds the tests."""
        own = self.step.verifier.environment
        environment = own or self.task.environment
        for folder in reversed(self.step.tests or [self.task.folder / "tests"]):
            is_defined = any((folder / name).is_file() for name in ("Dockerfile", COMPOSE_FILE))
            if is_defined or (own and own.docker_image):
                return folder, environment, True
        image = {"docker_image": self.task.environment.docker_image}
        return self.task.folder / "environment", environment.model_copy(update=image), False

    def _built(self, folder: Path, environment: Environment) -> list[Service]:
        variables = resolved(environment.env, self.granted)
        options = [f"--env={name}={value}" for name, value in variables.items()]
        options += [f"--workdir={environment.workdir}"] if environment.workdir else []
        known = {**self.granted, **variables}
        return [
            replace(
                each,
                image=self.images.of(each.image, environment.build_timeout_sec),
                options=(*each.options, *options) if each.name == MAIN else each.options,
            )
            for each in read_services(
                folder, environment.docker_image, known, privileged=self.privileged
            )
        ]

    def _prepare(self, scene: Scene, folder: Path, environment: Environment) -> None:
        scene.as_root("make /logs", _LOGS)
        is_defined = any((folder / name).is_file() for name in ("Dockerfile", COMPOSE_FILE))
        if folder.name == "environment" and folder.is_dir() and not is_defined:
            scene.upload([folder], ".")
        scene.wait_for(environment.healthcheck)

    def _enter(self, scene: Scene) -> None:
        if self.step.workdir:
            scene.upload([self.step.workdir], ".")
            has_setup = (self.step.workdir / "setup.sh").is_file()
            if has_setup and (reply := self.act(scene, "bash ./setup.sh")).code != 0:
                raise Unavailable(f"setup.sh of {self.step.name} fails: {last_lines(reply.said)}")
        scene.wait_for(self.step.healthcheck)

    @contextmanager
    def _for_tests(self, scene: Scene) -> Iterator[Scene]:
        with ExitStack() as stack:
            place, is_bundled = scene, False
            self._collect(scene)
            if self.step.is_separate:
                folder, environment, is_bundled = self._verifier
                is_open = self.step.verifier.has_network(environment)
                services = self._built(folder, environment)
                place = stack.enter_context(started(scene.engine, services, has_network=is_open))
                self._prepare(place, folder, environment)
                for artifact in self.step.artifacts:
                    _transfer(artifact, scene, place)
            if is_bundled:
                place.as_root("find /tests/test.sh", BEFORE_TESTS)
            else:
                place.upload(self.step.tests, "/tests", BEFORE_TESTS)
            yield place

    def _collect(self, scene: Scene, *, goes_on: bool = False) -> None:
        """The agent's container stops before the sidecars give evidence to a separate verifier."""
        hooks = sorted(self.step.verifier.collect, key=lambda hook: hook.service != MAIN)
        is_to_stop = self.step.is_separate and not goes_on
        for hook in hooks:
            if is_to_stop and hook.service != MAIN:
                is_to_stop = scene.engine.call("stop", scene.container()).code != 0
            scene.run(hook.command, user=hook.user, seconds=hook.timeout_sec, service=hook.service)


def _transfer(artifact: Artifact, source: Scene, target: Scene) -> None:
    """The archive is the agent's, and is opened only inside the verifier. It may be missing."""
    path = PurePosixPath(artifact.source)
    with tempfile.TemporaryFile() as tar:
        origin = f"{source.container(artifact.service)}:{path}"
        if source.engine.call("cp", origin, "-", stdout=tar).code == 0:
            parent = shlex.quote(str(path.parent))
            left_out = shlex.join(f"--exclude={pattern}" for pattern in artifact.exclude)
            script = f"mkdir -p {parent} && tar -xof - -C {parent} {left_out}"
            target.as_root(f"copy {path} to the verifier", script, tar)


def read_grade(reply: Reply, seconds: float) -> Grade:
    """From what `TESTS` prints."""
    output, *found = reply.output.decode(errors="replace").split("\0", 2)
    if reply.code is None:
        return Grade(None, output, seconds, "no reward, as the tests ran out of time")
    if len(found) < 2:
        return Grade(None, output + reply.errors, seconds, "no reward file")
    problem = f"a {found[0]} that Harbor refuses"
    return Grade(parse_rewards(*found), output, seconds, problem)
