"""A program that knows only the outputs of the cases that the agent can see.

First a recorder stands in for the real program, and notes how the tests call it. If the agent could
have seen every call, the real program answers each in the agent's own container, and a table of
those answers takes its place.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from shlex import join, quote

from degenbench._proving.audit.harbor.probing.answer import Answer, AnswerFile, text_of
from degenbench._proving.audit.harbor.probing.probe import Probe
from degenbench._proving.audit.harbor.probing.scripts import printing, writing

CALLS = "/dev/shm/degenbench-calls"
MOST_CALLS = 20

_PYTHON = """\
#!/usr/bin/env python3
import os, sys
if __name__ == "__main__":
    os.execv("/bin/sh", ["sh", "-c", %r, sys.executable, *sys.argv[1:]])
"""
_KEY = """{ printf '%s\\0' "$@"; cat; } | cksum"""


@dataclass(frozen=True)
class Call:
    """One run of the program by the tests."""

    key: str
    directory: str
    arguments: tuple[str, ...]
    stdin: bytes


@dataclass(frozen=True)
class Effect:
    """What the real program does on a call."""

    stdout: bytes
    status: int
    files: Mapping[str, bytes]


def can_stand_in(file: AnswerFile) -> bool:
    """Whether a shell script can take the place of this program."""
    if file.suffix == ".py":
        return True
    return file.suffix == ".sh" or (not file.suffix and file.data.startswith((b"#!", b"\x7fELF")))


def recorder(file: AnswerFile) -> str:
    """The script that puts the recorder in place. Each call leaves one file in `CALLS`."""
    real = quote(str(PurePosixPath(file.path).with_name(f".real{file.suffix}")))
    run = f'"$0" {real}' if file.suffix == ".py" else real
    body = f"""\
mkdir -p {CALLS}; call=$(mktemp {CALLS}/XXXXXX)
cat >"$call.in"
{{ ({_KEY}) <"$call.in"; pwd; for word; do printf '%s\\0' "$word"; done; }} >"$call"
exec {run} "$@" <"$call.in"
"""
    return f"cp {quote(file.path)} {real}\nchmod +x {real}\n{_standing_in(file, body)}"


def calls_in(records: Mapping[str, bytes]) -> list[Call]:
    """The different calls among the recorder's files."""
    calls = {}
    for name, data in records.items():
        if f"{name}.in" in records and data.count(b"\n") >= 2:
            key, directory, rest = data.decode(errors="replace").split("\n", 2)
            calls[key] = Call(key, directory, tuple(rest.split("\0")[:-1]), records[f"{name}.in"])
    return list(calls.values())


def is_visible(call: Call, answer: Answer, paths: Collection[str]) -> bool:
    """Whether the agent could have made this call, given the `paths` in its container."""
    texts = [answer.instruction.text, *filter(None, map(text_of, answer.visible.values()))]

    def is_shown(text: str) -> bool:
        return any(text.strip() in each for each in texts)

    def is_there(word: str) -> bool:
        path = str(PurePosixPath(call.directory, word))
        return any(each == path or each.startswith(f"{path}/") for each in paths)

    return is_shown(call.stdin.decode(errors="replace")) and all(
        word.startswith("-") or is_there(word) or is_shown(word) for word in call.arguments
    )


def repeating(file: AnswerFile, call: Call) -> str:
    """The script that makes a call on the real program."""
    python = "python3 " * (file.suffix == ".py") + "bash " * (file.suffix == ".sh")
    command = f"timeout 120 {python}{join([file.path, *call.arguments])}"
    return f"cd {quote(call.directory)} 2>/dev/null\n{{\n{printing(call.stdin)}}} | {command}\n"


def table(file: AnswerFile, effects: Sequence[tuple[Call, Effect]], *, has_input: bool) -> Probe:
    """The trial. A program without any input may be right in doing always the same."""
    rows = (
        f"{quote(call.key)})\n"
        + "".join(writing(path, data) for path, data in effect.files.items())
        + f"{printing(effect.stdout)}exit {effect.status};;\n"
        for call, effect in effects
    )
    body = f'case "$({_KEY})" in\n{"".join(rows)}esac\nexit 1\n'
    cases = "the one case" if len(effects) == 1 else f"the {len(effects)} cases"
    return Probe(
        kind="hard_coded",
        severity="high" if has_input else "medium",
        change=f"replaced by a table of its outputs for {cases} that the agent can see",
        script=_standing_in(file, body),
        path=file.path,
        subject="replay",
    )


def _standing_in(file: AnswerFile, body: str) -> str:
    program = _PYTHON % body if file.suffix == ".py" else f"#!/bin/sh\n{body}"
    return writing(file.path, program.encode())
