"""Running a checker's command in the sandbox, and reading what it means to say."""

import math
import os
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from degenbench._model.findings import Mismatch
from degenbench._model.submission import Submission
from degenbench._proving.audit.rewards import REWARD_FILES, parse_rewards
from degenbench._sandbox import sandboxed
from degenbench._sandbox.program import SYSTEM_PATH, find_script, locate, python_installation
from degenbench._sandbox.settings import CheckerLaunch, Ended, Sandbox
from degenbench._sandbox.view import SYSTEM

_NOT_RUN = (126, 127)
_SIGNALS = range(129, 193)
_TRACEBACK = re.compile(r"(?m)^Traceback \(most recent call last\):\n(?:[ \t].*\n)+(.+)")


@dataclass(frozen=True)
class Reply:
    """What one run of the checker said."""

    status: int
    rewards: dict[str, float] | None
    """The contents of Harbor's reward file, if it wrote one that can be read."""
    crash: str
    """How it broke down, if it did."""
    output: str

    def accepts(self, right: "Reply") -> bool:
        """Whether this is as good as the reply to the right answer."""
        if right.rewards is None:
            return self.status == 0
        rewards = self.rewards or {}
        return all(rewards.get(name, -math.inf) >= due for name, due in right.rewards.items())

    def summary(self) -> str:
        """The reward or the exit status, and the last line printed."""
        rewards = ", ".join(f"{name} {value:g}" for name, value in (self.rewards or {}).items())
        said = self.output.strip().splitlines()[-1:]
        return ": ".join([rewards or f"exit status {self.status}", *said])


@dataclass(frozen=True)
class Checker:
    """A command that starts in `directory`, as it would from the caller's shell."""

    argv: Sequence[str]
    sandbox: Sandbox
    directory: Path
    stop: threading.Event = field(default_factory=threading.Event)

    def run(self, work: Path) -> Reply:
        """Have it judge `work / "output"`."""
        (work / "logs" / "verifier").mkdir(parents=True)
        script = Path(self.argv[find_script(self.argv, work) or 0]).resolve()
        shared = {path for path in self._own_files(work, script) if _needs_sharing(path)}
        links = {"/logs": work / "logs"}
        if script.parent.name == "tests":
            links["/tests"] = script.parent
        launch = CheckerLaunch(
            argv=self.argv,
            work=work,
            sandbox=replace(self.sandbox, share=[*sorted(shared), *self.sandbox.share]),
            environment={
                "PATH": ":".join([*map(str, _program_folders()), SYSTEM_PATH]),
                "DEGENBENCH_OUTPUT": str(work / "output"),
                "DEGENBENCH_LOGS": str(work / "logs"),
            },
            time_is_up=self.stop,
            directory=self.directory,
            links=links,
        )
        ended = sandboxed(launch)
        rewards, fault = _read_rewards(work)
        output = (ended.stdout[-2000:] + b"\n" + ended.stderr[-2000:]).decode(errors="replace")
        return Reply(ended.returncode, rewards, _crash(ended) or fault, output)

    def _own_files(self, work: Path, script: Path) -> Iterator[Path]:
        """The working directory, programs, the script's folder, and whatever an argument names."""
        yield self.directory
        # A program that pip installed needs the Python beside it.
        for folder in (locate(self.argv[0], work).parent, *_program_folders()):
            yield from (folder, *python_installation(folder / "python3"))
        if os.path.isfile(script):
            yield script.parent
        for argument in self.argv:
            for word in (argument, argument.partition("=")[2]):
                if os.path.isfile(word) or os.path.isdir(word):
                    yield Path(word).resolve()


def _needs_sharing(path: Path) -> bool:
    """The system is there already, and the sandbox has a root, a /tmp and devices of its own."""
    present = (*SYSTEM, Path("/dev"), Path("/proc"), Path("/sys"))
    return path not in (Path("/"), Path("/tmp")) and not any(map(path.is_relative_to, present))


def _program_folders() -> list[Path]:
    """The caller's PATH and our own Python's, less shims, which need the home folder."""
    named = [*os.get_exec_path(), os.path.dirname(sys.executable)]
    folders = dict.fromkeys(Path(name).resolve() for name in named if os.path.isabs(name))
    return [folder for folder in folders if os.path.isdir(folder) and folder.name != "shims"]


def _crash(ended: Ended) -> str:
    if ended.exceeded:
        return f"stopped at the limit on {ended.exceeded}"
    if ended.returncode in _SIGNALS:
        return f"killed by signal {ended.returncode - 128}"
    raised = _TRACEBACK.findall(ended.stderr.decode(errors="replace"))
    # A failed `assert` is an ordinary way to say no.
    if raised and not raised[-1].startswith("AssertionError"):
        return str(raised[-1])
    if ended.returncode in _NOT_RUN:
        said = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return f"exit status {ended.returncode}: {said or 'a program could not be run'}"
    return ""


def _read_rewards(work: Path) -> tuple[dict[str, float] | None, str]:
    """As in Harbor, reward.json goes before reward.txt. Returns also why it cannot be read."""
    for name in REWARD_FILES:
        if os.path.lexists(work / "logs" / "verifier" / name):
            with suppress(Mismatch):
                text = Submission(work).read_text(f"logs/verifier/{name}")
                if rewards := parse_rewards(name, text):
                    return rewards, ""
            return None, f"{name} holds no reward that Harbor would take"
    return None, ""
