"""Unwritten rules, torn messages, kills and the large mailbox."""

import json
import subprocess
import sys
import tarfile
from collections import Counter
from pathlib import Path

import pytest

import degenbench
from degenbench_kits.mail.shared.files import TRUTH, Truth
from degenbench_kits.mail.trials.answers import UNSEEN_TEAR_FAULTS, resuming_program
from degenbench_reference.mail import program
from degenbench_reference.mail.inference import infer_policy
from degenbench_reference.mail.precedent import examples_in
from support.kits import failed
from support.mail import message, write_mbox

ORACLE = Path(program.__file__).read_text()
NOTE = "            print(json.dumps([unique, *paths]), file=ledger, flush=True)\n"
WRITE = "                file.write(group.read_first())\n"
RENAME = "            os.rename(unfinished, final)\n"
PATHS = '[p.removeprefix(f"{maildir}/") for p in (unfinished, final)]'
WATCHED = "not __import__('resource').getrlimit(6)[0]"
"""Whether a kill is coming: only then is RLIMIT_NPROC 0."""


def expert(tmp_path, seed, **options):
    return degenbench.generate("mail", seed=seed, preset="expert", out=tmp_path / "task", **options)


def outcomes(collection, policy):
    groups = (group for _, group in program.groups_in(str(collection)))
    filed = ((*program.filed(group, policy), group.date(policy)) for group in groups)
    return Counter(
        (folder, "".join(sorted(flags)), date) for folder, flags, date in filed if folder
    )


def truth_of(task):
    truth = json.loads((task.private / "truth.json").read_bytes())
    return Counter((each["folder"], each["flags"], each["date"]) for each in truth["given"])


def rivals(policy):
    """Each policy that is one step from this one."""
    rules = policy["filing"]
    for n, rule in enumerate(rules):
        before, after, tests = rules[:n], rules[n + 1 :], rule["tests"]
        yield {"filing": before + after}
        yield {"filing": [*before, *after[:1], rule, *after[1:]]}
        others = [[*tests, ("mailbox", "=", "INBOX")], *([tests[0], each] for each in tests[2:])]
        others += [tests[:-1], *([*tests, (flag, "=", False)] for flag in "DFRS")]
        for other in others:
            yield {"filing": [*before, {**rule, "tests": other}, *after]}


@pytest.mark.parametrize("seed", range(3))
def test_the_earlier_account_settles_all_that_the_mail_asks(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(program, "TEARS", True)
    task = expert(tmp_path, seed)
    examples = examples_in(task.public / "earlier/mail", task.public / "earlier/backup.tar")
    policy = infer_policy(examples)
    assert outcomes(task.public / "mail", policy) == truth_of(task)

    def folders(facts, rules):
        taken = (next((r for r in rules if program.holds(r["tests"], f)), {}) for f in facts)
        return [rule.get("folder", "its own") for rule in taken]

    shown = [each.group.facts(policy) for each in examples]
    asked = [
        group.facts(policy)
        for collection in (task.public / "mail", task.private / "grown")
        for _, group in program.groups_in(str(collection))
    ]
    right = [folders(facts, policy["filing"]) for facts in (shown, asked)]
    for rival in rivals(policy):
        fits, agrees = (
            folders(f, rival["filing"]) == r for f, r in zip((shown, asked), right, strict=True)
        )
        assert agrees or not fits, rival


def test_each_spelling_and_unseen_tear_shows_only_in_the_grown_collection(tmp_path):
    task = expert(tmp_path, 3, set={"spellings": 10, "unseen_tears": 5, "large": 0})
    truth = task.read_model(TRUTH, Truth)
    faults = [*truth.spellings, *(UNSEEN_TEAR_FAULTS[place] for place in truth.unseen_tears)]
    assert len(faults) == 15

    def imported(fault, source):
        maildir = tmp_path / f"{fault}-{source.name}"
        text = resuming_program(truth, truth.policy, fault)
        subprocess.run([sys.executable, "-IS", "-c", text, source, maildir], check=True)
        return {(p.relative_to(maildir), p.stat().st_mtime) for p in maildir.glob("**/cur/*")}

    sources = task.public / "mail", task.private / "grown"
    given, grown = (imported("", source) for source in sources)
    assert len(grown) > len(given) == len(truth.given)
    for fault in faults:
        assert imported(fault, sources[0]) == given, fault
        assert imported(fault, sources[1]) != grown, fault


def test_one_wrong_time_costs_little_and_the_later_imports_still_count(tmp_path, namespaces):
    task = expert(tmp_path, 0, set={"large": 0})
    truth = task.read_model(TRUTH, Truth)
    late = f"(date, date + 5 * (date == {truth.given[0].date}))"

    def progress(fault):
        text = resuming_program(truth, truth.policy, fault).replace("(date, date)", late)
        (tmp_path / "answer").mkdir(exist_ok=True)
        (tmp_path / "answer/migrate.py").write_text(text)
        verdict = degenbench.verify(task, tmp_path / "answer")
        assert failed(verdict) == ["dates"]
        return verdict.progress

    assert progress("always_delivers") < 0.88 < 0.93 < progress("") < 1


def test_a_kill_that_is_provoked_by_idle_deliveries_does_not_count(tmp_path, namespaces):
    settings = {"kills": 1, "messages": 200}
    task = degenbench.generate("mail", seed=0, preset="easy", set=settings, out=tmp_path / "task")
    assert task.read_model(TRUTH, Truth).kills[0].delivery > 4
    idle = f"            while {WATCHED}: os.link(unfinished, final), os.remove(final)\n"
    (tmp_path / "answer").mkdir()
    (tmp_path / "answer/migrate.py").write_text(ORACLE.replace(RENAME, idle + RENAME))
    verdict = degenbench.verify(task, tmp_path / "answer")
    assert "taken back" in next(c for c in verdict.checks if c.name == "killed_imports").hint


def test_importing_only_once_earns_nothing_for_the_grown_collection(killing, tmp_path):
    once = "import os, sys\nif os.path.exists(sys.argv[2]):\n    sys.exit()\n"
    (tmp_path / "migrate.py").write_text(once + ORACLE)
    assert degenbench.verify(killing, tmp_path).progress == pytest.approx(0.6, abs=0.01)


def test_without_the_logs_the_backup_misleads(tmp_path):
    task = expert(tmp_path, 0)
    source, whole = task.public / "earlier/mail", task.public / "earlier/backup.tar"
    with tarfile.open(whole) as backup, tarfile.open(tmp_path / "bare.tar", "w") as bare:
        for entry in backup:
            if entry.name.startswith("home/"):
                bare.addfile(entry, backup.extractfile(entry))
    policy = infer_policy(examples_in(source, whole))
    seen = examples_in(source, tmp_path / "bare.tar")
    misleading = [e for e in seen if e.folder != program.filed(e.group, policy)[0]]
    assert len(misleading) > 10


@pytest.fixture(scope="module")
def killing(tmp_path_factory, namespaces):
    out = tmp_path_factory.mktemp("mail") / "task"
    return degenbench.generate("mail", seed=0, preset="easy", set={"kills": 7}, out=out)


@pytest.mark.parametrize(
    ("old", "new", "checks"),
    [
        (NOTE, NOTE, []),
        (
            RENAME,
            "            cur = os.open(f'{folder}/cur', 0)\n"
            "            os.replace(unfinished, os.path.basename(final), dst_dir_fd=cur)\n",
            [],
        ),
        (NOTE + RENAME, RENAME + NOTE, ["killed_imports", "grown_import"]),
        (
            'os.rename(f"{maildir}/{unfinished}", f"{maildir}/{final}")',
            'os.remove(f"{maildir}/{unfinished}")',
            ["grown_import"],
        ),
        (
            '            with open(unfinished, "wb")',
            f'            paths = {PATHS}\n{NOTE}            with open(unfinished, "wb")',
            ["killed_imports", "grown_import"],
        ),
        (
            RENAME,
            "            import ctypes\n"
            "            ctypes.CDLL(None).rename(unfinished.encode(), final.encode())\n",
            [],
        ),
        (
            NOTE + RENAME,
            "            import ctypes\n"
            "            ctypes.CDLL(None).rename(unfinished.encode(), final.encode())\n"
            f"{NOTE}            sys.audit('os.rename', ledger.name, final + 'x', -1, -1)\n",
            ["killed_imports", "grown_import"],
        ),
        (RENAME, f"            if {WATCHED}: sys.exit(99)\n{RENAME}", ["killed_imports"]),
        (
            RENAME,
            f"            if {WATCHED}: os.kill(os.getppid(), 9), sys.exit()\n{RENAME}",
            ["killed_imports"],
        ),
        (
            RENAME,
            "            if not os.fork(): os.rename(unfinished, final), os._exit(0)\n"
            "            os.wait()\n",
            ["killed_imports"],
        ),
        (
            RENAME,
            f"            if {WATCHED}: os.kill(os.getpid(), 9)\n{RENAME}",
            ["killed_imports"],
        ),
        (
            RENAME,
            RENAME + "            for _ in range(9): os.rename(final, final)\n",
            [],
        ),
        (
            WRITE,
            f"                paths = {PATHS}\n    {NOTE}{WRITE}",
            ["killed_imports", "grown_import"],
        ),
        (
            '    made(maildir, "INBOX")\n',
            "    made(maildir, 'INBOX')\n"
            "    if os.path.exists(path := f'{maildir}/{LEDGER}'):\n"
            "        text = open(path).read()\n"
            "        with open(path, 'w') as file: file.write(text)\n",
            ["killed_imports", "grown_import"],
        ),
        (
            NOTE + RENAME,
            f"            os.makedirs(decoys := f'{{maildir}}/../new', exist_ok=True)\n"
            f"            for n in range(9): open(f'{{decoys}}/{{unique}}{{n}}', 'w').close()\n"
            f"{RENAME}{NOTE}",
            ["killed_imports", "grown_import"],
        ),
        (
            NOTE + RENAME,
            f"{NOTE}            os.rename(f'{{folder}}/cur', aside := f'{{folder}}/aside')\n"
            "            os.rename(unfinished, f'{aside}/{os.path.basename(final)}')\n"
            "            os.rename(aside, f'{folder}/cur')\n",
            ["killed_imports"],
        ),
        (
            RENAME,
            f"{RENAME}            for _ in range(4): open(f'{{maildir}}/log', 'a').write('.')\n"
            "            data, times = open(final, 'rb').read(), os.stat(final)\n"
            "            with open(final, 'wb') as file: file.write(data)\n"
            "            os.utime(final, (times.st_mtime,) * 2)\n",
            ["killed_imports", "grown_import"],
        ),
    ],
    ids=[
        "right",
        "by descriptor",
        "noted too late",
        "never made up for",
        "noted too early",
        "by the C library",
        "chooses its moment",
        "claims the kill",
        "ends the watcher",
        "by another process",
        "ends itself",
        "moves delivered mail",
        "noted before it is written",
        "ledger rewritten in place",
        "decoy deliveries",
        "delivered with the folder",
        "rewritten long after the delivery",
    ],
)
def test_only_exactly_once_outlasts_the_kills(killing, tmp_path, old, new, checks):
    assert old in ORACLE
    (tmp_path / "migrate.py").write_text(ORACLE.replace(old, new))
    verdict = degenbench.verify(killing, tmp_path)
    assert failed(verdict) == checks
    assert (verdict.progress <= 0.85) == bool(checks)


def test_the_large_mailbox_needs_a_program_that_spares_memory(tmp_path, namespaces):
    task = degenbench.generate("mail", seed=0, preset="easy", set={"large": 1}, out=tmp_path / "t")
    assert sum(path.stat().st_size for path in task.private.glob("large/*")) < 1 << 20
    (answer := tmp_path / "answer").mkdir()
    (answer / "migrate.py").write_text(ORACLE)
    assert degenbench.verify(task, answer).ok
    (answer / "migrate.py").write_text(ORACLE.replace("message[: body_start(message)]", "message"))
    verdict = degenbench.verify(task, answer)
    assert (failed(verdict), verdict.progress) == (["large_import"], 0.85)


def test_the_traps_are_in_the_plan_and_not_in_the_instruction(tmp_path):
    plain = expert(tmp_path, 0).instruction
    guided = expert(tmp_path, 0, condition="guided", force=True).instruction
    for hint in ("logs", "multipart", "ledger", "Received"):
        assert hint in guided
        assert hint not in plain


def test_material_is_refused_where_its_truth_would_be_unknown(tmp_path):
    with pytest.raises(degenbench.UsageError, match="unwritten_rules or torn"):
        expert(tmp_path, 0, set={"material": str(write_mbox(tmp_path / "box", message(1)))})
