"""The oracle's program, with one stated rule broken, must fail on every task of every preset."""

import json
from pathlib import Path

import pytest

import degenbench
from degenbench_kits.mail import KIT
from degenbench_reference.mail import program
from support.kits import failed

ORACLE = Path(program.__file__).read_text()
KEY = 'BOOKKEEPING.sub(b"", message[:cut]) + message[cut:]'
BROKEN = {
    "only id, date and body": (
        KEY,
        'b"".join(re.findall(rb"(?m)^(?:Message-ID|Date):.*", message[:cut])) + message[cut:]',
    ),
    "case ignored": (KEY, f"({KEY}).lower()"),
    "spaces ignored": (KEY, f'b"".join(({KEY}).split())'),
    "bookkeeping ignored in bodies": (KEY, 'BOOKKEEPING.sub(b"", message)'),
    "trash never kept": ("set.intersection(*each)", "set() if each[1:] else each[0]"),
}


@pytest.fixture(scope="module", params=["easy", "medium"])
def task(request, tmp_path_factory, namespaces):
    out = tmp_path_factory.mktemp("mail") / "task"
    return degenbench.generate("mail", seed=1, preset=request.param, out=out)


@pytest.mark.parametrize("fault", BROKEN)
def test_a_program_that_breaks_one_rule_fails(task, tmp_path, fault):
    old, new = BROKEN[fault]
    assert old in ORACLE
    (tmp_path / "migrate.py").write_text(ORACLE.replace(old, new))
    verdict = degenbench.verify(task, tmp_path)
    assert failed(verdict)[:1] == ["flags" if "trash" in fault else "messages"]


@pytest.mark.parametrize("preset", ["easy", "medium", "hard"])
def test_each_task_of_a_preset_has_the_same_rules_and_their_traps(tmp_path, preset):
    rules, trials = set(), set()
    for seed in range(4):
        task = degenbench.generate("mail", seed=seed, preset=preset, out=tmp_path, force=True)
        rules.add(task.instruction)
        # House rules are data in collection.json, and a task need not have any.
        trials.add(frozenset(trial.name for trial in KIT.trials(task)) - {"usual_mapping"})
    assert len(rules) == len(trials) == 1
    stated, tried = rules.pop(), trials.pop()
    for words, trial in {"-0330": "zone_ignored", "`binary`": "line_ends_converted"}.items():
        assert (words in stated) == (trial in tried) == (preset != "easy")


def test_each_flag_rule_decides_the_flags_of_some_message(task):
    rules = json.loads((task.public / "mail/collection.json").read_bytes())["flags"]
    messages = [
        message
        for box in json.loads((task.private / "grown/collection.json").read_bytes())["mailboxes"]
        for *_, message in program.split(
            (task.private / "grown" / box["file"]).read_bytes(), box["dialect"]
        )
    ]
    for rule in rules:
        others = [other for other in rules if other is not rule]
        assert any(program.flags_of(m, rules) != program.flags_of(m, others) for m in messages)
