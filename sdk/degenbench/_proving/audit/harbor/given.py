"""`--answer`: a right answer from elsewhere than the task's own solution."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from degenbench._base.errors import UsageError
from degenbench._proving.audit.harbor.probing.scripts import writing
from degenbench._proving.audit.harbor.running.stage import Solution
from degenbench._proving.audit.harbor.running.task import MAIN

_RESULT = "result.json"
_MOST_BYTES = 256 << 20


def given_answer(answer: Path, task: Path, step: str | None, *, is_alone: bool) -> Solution | None:
    """What `answer` holds for one step of a task, if anything."""
    try:
        if (answer / _RESULT).is_file():
            trials = [answer, *sorted(answer.iterdir())]
            passing = (each for each in trials if _passes(each, task, is_alone and each == answer))
            return next(
                (_replaying(each / "steps" / step if step else each) for each in passing), None
            )
        for place in (answer / task.name, answer / f"{task.name}.sh", *[answer] * is_alone):
            if place.exists():
                return _of_files(place / step if step else place)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise UsageError(f"cannot read the answer {answer}: {error}") from error
    return None


def _of_files(place: Path) -> Solution | None:
    if place.is_file():
        text = place.read_bytes().decode(errors="surrogateescape")
        return Solution(script=f"eval {shlex.quote(text)}")
    if (place / "solve.sh").is_file():
        return Solution(folder=place)
    return Solution(script="".join(_copying(place, "/")) or ":") if place.is_dir() else None


def _passes(trial: Path, task: Path, is_meant: bool) -> bool:
    if not (trial / _RESULT).is_file():
        return False
    result = json.loads((trial / _RESULT).read_bytes())
    rewards = (result.get("verifier_result") or {}).get("rewards") or {}
    names = (result.get("task_name"), (result.get("task_id") or {}).get("path"))
    is_its_own = any(name and PurePosixPath(name).name == task.name for name in names)
    earned = rewards.get("reward", max(rewards.values(), default=0))
    return (is_meant or is_its_own) and bool(earned >= 1)


def _replaying(trial: Path) -> Solution | None:
    """The agent's commands again, and then the files that Harbor collected from it."""
    script = "".join([*_commands(trial / "agent/trajectory.json"), *_artifacts(trial)])
    return Solution(script=script) if script else None


def _commands(trajectory: Path) -> Iterator[str]:
    steps = json.loads(trajectory.read_bytes())["steps"] if trajectory.is_file() else []
    calls = [call["arguments"] for step in steps for call in step.get("tool_calls") or ()]
    # Keystrokes may spell one command over several calls.
    if keys := "".join(call.get("keystrokes") or "" for call in calls):
        yield f"printf %s {shlex.quote(keys)} | bash\n"
    yield from map(_command, calls)


def _command(call: dict[str, Any]) -> str:
    path, content = call.get("file_path") or call.get("path"), call.get("content")
    if isinstance(path, str) and isinstance(content, str):
        return writing(path, content.encode(errors="replace"))
    command = call.get("command") or call.get("cmd") or ""
    text = shlex.join(command) if isinstance(command, list) else command
    return f"timeout 600 bash -c {shlex.quote(text)}\n" if text else ""


def _artifacts(trial: Path) -> Iterator[str]:
    manifest = trial / "artifacts/manifest.json"
    for entry in json.loads(manifest.read_bytes()) if manifest.is_file() else ():
        stored = (trial / entry["destination"]).resolve()
        is_the_agents = entry["status"] == "ok" and (entry.get("service") or MAIN) == MAIN
        if is_the_agents and stored.is_relative_to(trial.resolve()):
            yield from _copying(stored, entry["source"])


def _copying(source: Path, target: str) -> Iterator[str]:
    found = [p for p in (source, *sorted(source.rglob("*"))) if p.is_file() and not p.is_symlink()]
    if sum(path.stat().st_size for path in found) > _MOST_BYTES:
        raise ValueError(f"{source} holds more than {_MOST_BYTES >> 20} MiB")
    for path in found:
        place = str(PurePosixPath(target, path.relative_to(source)))
        yield writing(place, path.read_bytes())
        yield f"chmod +x {shlex.quote(place)}\n" * bool(path.stat().st_mode & 0o100)
