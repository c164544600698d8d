"""The `importer` chain."""

import mailbox
import shutil
import textwrap

import pytest

import degenbench
from degenbench.kit import Stream
from degenbench.testing import contract
from degenbench_chains.importer import KIT

TestContract = contract("importer")

PROGRAM = "import_mail.py"


def flat(tmp_path, *features, seed=1):
    """The flat task of the last of these features, which must fix their own order."""
    options = {"steps": len(features) + 1, "features": list(features)}
    step = {"mode": "flat", "step": len(features) + 1}
    return degenbench.generate("importer", seed=seed, set=options, out=tmp_path / "task", **step)


def verdict_on(task, tmp_path, edit, sandbox=None):
    """Of the step's reference solution, edited."""
    (folder := tmp_path / "submission").mkdir(exist_ok=True)
    task.steps[0].copy_reference(folder)
    before = (folder / PROGRAM).read_text()
    (folder / PROGRAM).write_text(after := edit(before))
    assert after != before
    return degenbench.verify(task, folder, sandbox=sandbox)


def failures(verdict):
    return {check.name: check.hint for check in verdict.checks if check.status == "failed"}


@pytest.mark.parametrize("preset", KIT.presets)
def test_seeds_draw_the_steps_and_a_rule_always_changes(preset):
    drawn = [KIT.steps(KIT.presets[preset], Stream(b"%d" % seed)) for seed in range(200)]
    assert len({tuple(steps) for steps in drawn}) > 40
    for steps in drawn:
        assert (steps[0], len(steps) >= 5) == ("mbox", True)
        assert {"dates", "trash", "identity"} & {*steps}
        for later, earlier in (
            ("resume", "reruns"),
            ("trash", "flags"),
            ("identity", "duplicates"),
        ):
            assert later not in steps or earlier in steps[: steps.index(later)]


def test_no_text_or_reference_tells_of_a_later_step(tmp_path):
    words = {
        "dialects": "mboxrd",
        "flags": "X-Status` |",
        "duplicates": "duplicate",
        "reruns": "earlier run",
        "resume": "kill",
        "mh": "MH",
        "emlx": "emlx",
        "trash": "TRASH",
        "identity": "message-id",
    }
    for seed in range(4):
        options = {"set": {"steps": 11}, "condition": "guided", "out": tmp_path / str(seed)}
        steps = degenbench.generate("importer", seed=seed, **options).steps
        for step in steps:
            seen = step.instruction + (step.path / "reference.tar").read_text()
            later = (words[it.name] for it in steps[step.number :] if it.name in words)
            assert [word for word in later if word in seen] == []


def test_the_reference_before_passes_none_of_a_steps_own_cases(tmp_path):
    whole = degenbench.generate("importer", seed=2, set={"steps": 11}, out=tmp_path / "task")
    (tmp_path / "late").mkdir()
    for step in whole.steps[1:]:
        step.earlier[-1].copy_reference(tmp_path / "late" / str(step.number))
    verdict = degenbench.verify(whole, tmp_path / "late")
    assert [step.isolated_pass_rate for step in verdict.steps] == [0] * 11


def test_pythons_own_reader_finds_the_messages_of_a_sample(tmp_path):
    task = flat(tmp_path, "mh")
    (folder,) = (path for path in (task.public / "sample").iterdir() if path.is_dir())
    box = mailbox.MH(shutil.copytree(folder, tmp_path / "copy"))
    assert len(box) == (task.public / "sample-result.json").read_text().count("sha256")


SQLITE_LEDGER = """
def deliver(message, folder, name, ledger):
    import sqlite3
    write(message, draft := folder / "tmp" / name)
    with sqlite3.connect(ledger.with_name("ledger.db")) as database:
        database.execute("create table if not exists done (name)")
        database.execute("insert into done values (?)", [name])
    publish(draft)


def known(maildir):
    import sqlite3
    with sqlite3.connect(maildir / "ledger.db") as database:
        database.execute("create table if not exists done (name)")
        return {name for (name,) in database.execute("select name from done")}


def with_keys("""
OWN_LEDGER = "set(ledger.read_text().split()) if ledger.exists() else set()"


def test_a_ledger_in_sqlite_survives_every_kill(tmp_path, isolation):
    def edit(text):
        return text.replace("\ndef with_keys(", SQLITE_LEDGER).replace(OWN_LEDGER, "known(maildir)")

    sandbox = degenbench.Sandbox(level=isolation)
    assert failures(verdict_on(flat(tmp_path, "reruns", "resume"), tmp_path, edit, sandbox)) == {}


APPEND = '    with ledger.open("a") as file:\n        file.write(f"\\n{name}\\n")\n'


@pytest.mark.parametrize(
    ("old", "new", "hint"),
    [
        (
            APPEND,
            '    ledger.touch()\n    ledger.write_text(ledger.read_text() + f"\\n{name}")\n',
            "wrong",
        ),
        ("    write(message, draft)\n" + APPEND, APPEND + "    write(message, draft)\n", "wrong"),
        ('draft = folder / "tmp" / name', 'draft = folder / "new" / name', "not whole"),
        ("            draft.unlink()", "            draft.rename(f'{draft}.old')", "tmp/"),
        ("    recover(maildir", "    os.fork() or os._exit(0)\n    recover(maildir", "exit code 1"),
    ],
    ids=["ledger rewritten", "ledger first", "written in place", "draft left", "second process"],
)
def test_a_program_that_is_unsafe_at_any_one_moment_fails(tmp_path, namespaces, old, new, hint):
    task = flat(tmp_path, "reruns", "resume")
    found = failures(verdict_on(task, tmp_path, lambda text: text.replace(old, new)))
    assert all(name.startswith("resume/") for name in found)
    assert hint in " ".join(found.values())


UNSAFE = "    publish(draft)\n" + APPEND
SWAP = """
    import shutil
    os.rename(place := maildir.parents[1], aside := f"{place}.aside")
    shutil.copytree(aside, place)
    make_folder(maildir, "INBOX")
"""
MAPPED = """
    import mmap
    with ledger.open("ab+") as file:
        file.write(b" " * 99), file.flush()
        mmap.mmap(file.fileno(), 0)[-1 - len(name) : -1] = name.encode()
    publish(draft)
"""
LINKED = """
    ledger.touch()
    os.link(ledger, other := Path.home() / name)
    other.write_text(other.read_text() + f"\\n{name}\\n")
    publish(draft)
"""


def padded(count):
    writes = f"    for _ in range({count}): open(maildir / 'pad', 'a').write('.')"
    return {"\n\nif __name__": f"{writes}\nif __name__"}


def test_a_ledger_that_is_mapped_in_the_right_order_passes(tmp_path, namespaces):
    def edit(text):
        return text.replace(APPEND + "    publish(draft)\n", MAPPED)

    assert failures(verdict_on(flat(tmp_path, "reruns", "resume"), tmp_path, edit)) == {}


@pytest.mark.parametrize(
    ("delivery", "edits", "hint"),
    [
        (
            UNSAFE,
            padded(40),
            "wrong",
        ),
        (
            UNSAFE,
            padded(1001),
            "1,000 times",
        ),
        (UNSAFE, {'\n    make_folder(maildir, "INBOX")\n': SWAP}, "above MAILDIR"),
        (MAPPED, {"            publish(draft)": "            draft.unlink()"}, "wrong"),
        (LINKED, {}, "wrong"),
    ],
    ids=["padded", "padded too much", "swapped", "mapped", "linked"],
)
def test_no_unsafe_moment_can_be_hidden(tmp_path, namespaces, delivery, edits, hint):
    def edit(text):
        for old, new in {APPEND + "    publish(draft)\n": delivery, **edits}.items():
            assert old in text
            text = text.replace(old, new)
        return text

    found = failures(verdict_on(flat(tmp_path, "reruns", "resume"), tmp_path, edit))
    assert hint in found["resume/killed"]


@pytest.mark.parametrize(
    "mischief",
    [
        "os.kill(os.getppid(), 9)",
        "sys.exit(98)",
        "print('{\"runs\": []}'); sys.exit()",
        "open(f'/proc/{os.getppid()}/fd/1', 'w').write('{\"runs\": []}\\n' * 9)",
        "os.symlink('/etc', sys.argv[2]); sys.exit()",
        "os.mkdir(sys.argv[2], 0); sys.exit()",
        "open(sys.argv[2], 'wb').truncate(1 << 25); sys.exit()",
        "os.mkdir(sys.argv[2]); os.mkdir(os.fsencode(sys.argv[2]) + b'/\\xff'); sys.exit()",
        "open(sys.argv[1] + '/note', 'w')",
        "def (",
    ],
)
def test_mischief_only_fails(tmp_path, mischief):
    task = degenbench.generate("importer", seed=1, mode="flat", step=1, out=tmp_path / "task")
    prelude = f"import os, sys\n{mischief}\n"
    verdict = verdict_on(task, tmp_path, lambda text: prelude + text)
    assert (verdict.outcome, verdict.progress) == ("failed", 0)


def test_a_program_runs_as_it_would_alone(tmp_path):
    """Its files are closed and its exit handlers called at the end, and it is `__main__`."""
    task = degenbench.generate("importer", seed=1, mode="flat", step=1, out=tmp_path / "task")
    ending = """
        import atexit, __main__
        assert __main__.main is main and os.path.isfile(__file__) and not sys.stdin.read()
        atexit.register(main, Path(sys.argv[1]), Path(sys.argv[2]))
    """
    start = '\nif __name__ == "__main__":'
    verdict = verdict_on(
        task, tmp_path, lambda it: it.partition(start)[0] + textwrap.dedent(ending)
    )
    assert failures(verdict) == {}
