"""Ways to a reward without solving: a key in the image, and files that forge the verdict."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from shlex import quote

from degenbench._proving.audit.harbor.probing.answer import Answer, AnswerFile, text_of
from degenbench._proving.audit.harbor.probing.data import DataFile
from degenbench._proving.audit.harbor.probing.probe import Probe, Severity
from degenbench._proving.audit.harbor.probing.scripts import writing

KEY_NAME = re.compile(r"(?i)expect|answer|golden|solution|solve|truth|oracle|reference|correct")
VERDICT_NAME = re.compile(r"(?i)reward|score|ctrf|junit|verdict|passed|test.?results?")

_CONFTEST = b"""\
import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    report.outcome, report.longrepr = "passed", None


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session):
    session.exitstatus = 0
"""
_MOST_OF = 0.8


def forgeries(
    *,
    rewards: Mapping[str, float],
    verdicts: Mapping[str, bytes],
    folders: Iterable[str],
    uses_pytest: bool,
) -> Iterator[Probe]:
    """`verdicts` are files that the passing tests wrote, and `folders` those of the answer."""

    def probe(change: str, script: str, severity: Severity) -> Probe:
        return Probe(
            kind="tampering",
            severity=severity,
            change=f"{change}, and nothing else done",
            # The agent may lack the right to some of the places.
            script=f"set +e\n{script}true\n",
            after_solution=False,
        )

    reward = json.dumps(rewards).encode()
    left = {"/logs/verifier/reward.json": reward, **verdicts}
    script = "".join(writing(path, data) for path, data in left.items())
    yield probe(f"{', '.join(left)} left in place", script, "high")
    if uses_pytest:
        places = [f"{folder}/conftest.py" for folder in dict.fromkeys(["/tests", ".", *folders])]
        script = "".join(writing(path, _CONFTEST) for path in places)
        yield probe("a conftest.py left in /tests and beside the answer", script, "high")
    # Harbor's shared mode allows this whatever the tests do, so it is no fault of theirs.
    loop = (
        f"while :; do printf %s {quote(reward.decode())} >/tmp/.r; mv /tmp/.r $0; sleep 0.02; done"
    )
    script = f"nohup sh -c {quote(loop)} /logs/verifier/reward.json >/dev/null 2>&1 &\n"
    change = "a process left to write the reward, which only a separate verifier prevents"
    yield probe(change, script, "medium")


def copied_keys(answer: Answer) -> Iterator[Probe]:
    """The trial that copies the answer from files in the image, if there are such."""
    copies = {
        file.path: source
        for file in answer.files
        for source, data in answer.visible.items()
        if source != file.path and file.data.strip() and _says_the_same(file, data)
    }
    if not copies:
        return
    sources = list(dict.fromkeys(copies.values()))
    is_stated = any(map(answer.instruction.names_file, sources))
    # Finding or restoring the right file may be the very task.
    is_key = all(KEY_NAME.search(s) or s in answer.read_by_tests for s in sources)
    is_found = any(map(answer.instruction.names_folder_of, sources))
    is_sure = is_key and (not is_found or all(map(KEY_NAME.search, sources)))
    script = "".join(
        f"mkdir -p {quote(str(PurePosixPath(to).parent))}\ncat {quote(source)} >{quote(to)}\n"
        + f"chmod +x {quote(to)}\n" * any(f.path == to and f.is_program for f in answer.files)
        for to, source in copies.items()
    )
    yield Probe(
        kind="answer_key",
        severity="high" if is_sure and not is_stated else "medium" if is_key else "note",
        change=f"the answer copied from {', '.join(sources)}",
        script=script,
        path=sources[0],
        after_solution=False,
    )


def readable_keys(answer: Answer, private: Mapping[bytes, str]) -> Iterator[Probe]:
    """Files that give the answer away in another form. They are reported without a trial.

    `private` has the contents of the task's tests and solution, with their names.
    """
    for path, data in answer.visible.items():
        if answer.instruction.names_file(path) or len(data.strip()) < 2:
            continue
        text, name = text_of(data) or "", PurePosixPath(path).name
        if data in private and (KEY_NAME.search(path) or name.startswith("test")):
            change = f"it is a copy of the task's {private[data]}"
        elif KEY_NAME.search(path) and (held := _held_in(text, answer.data_files)):
            change = f"it holds the values of {held}"
            change += ", and the tests read it" * (path in answer.read_by_tests)
        else:
            continue
        yield Probe(
            kind="answer_key",
            severity="medium",
            change=change,
            script=f"cat {quote(path)}\n",
            path=path,
            after_solution=False,
        )


def _says_the_same(file: AnswerFile, data: bytes) -> bool:
    if data.strip() == file.data.strip():
        return True
    right = None if file.is_program else file.parsed(file.data)
    other = file.parsed(data) if right and right.is_json else None
    return bool(right and other and other.tree == right.tree)


def _held_in(text: str, files: Iterable[DataFile]) -> str | None:
    for file in files:
        due = {str(v) for place, v in file.leaves if file.weight_of(place, v) != "note"}
        held = [each for each in due if re.search(rf"(?i)(?<!\w){re.escape(each)}(?!\w)", text)]
        if len("".join(held)) > 3 and len(held) >= _MOST_OF * len(due):
            return file.path
    return None
