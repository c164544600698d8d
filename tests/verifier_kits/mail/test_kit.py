import errno
import itertools
import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import degenbench
from degenbench_kits.mail.check import imports
from degenbench_reference.mail import program
from support.kits import failed

ORACLE = Path(program.__file__).read_text()
AFTER = ORACLE + "import glob, shutil\nsource, maildir = sys.argv[1:]\n"
FIRST = AFTER + "first = sorted(glob.glob(maildir + '/cur/*'))[0]\n"


@pytest.fixture(scope="module")
def task(tmp_path_factory, namespaces):
    return degenbench.generate("mail", seed=7, out=tmp_path_factory.mktemp("mail") / "task")


def verify(task, folder, text, **options):
    (folder / "migrate.py").write_bytes(text if isinstance(text, bytes) else text.encode())
    verdict = degenbench.verify(task, folder, **options)
    return verdict, set(failed(verdict))


@pytest.mark.parametrize(
    ("text", "checks"),
    [
        (FIRST + "os.rename(first, 'kept'); os.symlink(os.path.abspath('kept'), first)", "maildir"),
        (AFTER + "os.mkfifo(maildir + '/new/1')", "maildir"),
        (AFTER + "os.rename(maildir, 'kept'); os.symlink('home/kept', maildir)", "maildir"),
        (AFTER + "os.rmdir(maildir + '/tmp')", "maildir"),
        (FIRST + "os.truncate(first, 1 << 28)", "maildir"),
        (FIRST + "shutil.copy(first, first + 'Z')", "maildir"),
        (FIRST + "os.rename(first, first.replace(':2,', ':1,'))", "maildir"),
        (FIRST + "os.utime(first, (0, os.stat(first).st_mtime + 5))", "dates"),
        (FIRST + "os.remove(first)", "messages"),
        (AFTER + "open(source + '/index', 'w')", "source"),
        (ORACLE.replace('maildir if name == "INBOX"', "maildir if not name")
         + "for p in ('cur', 'new', 'tmp'): os.mkdir(f'{sys.argv[2]}/{p}')", "folders"),
        ("import degenbench\n" + ORACLE, "program"),
    ],
    ids=lambda value: value[-30:],
)  # fmt: skip
def test_a_flawed_program_fails_the_one_check(task, tmp_path, text, checks):
    verdict, failed = verify(task, tmp_path, text)
    assert (verdict.outcome, failed) == ("failed", {checks})


def test_a_program_saved_on_windows_passes_at_each_level(task, tmp_path, isolation):
    text = ("\ufeff" + ORACLE.replace("\n", "\r\n")).encode()
    verdict, _ = verify(task, tmp_path, text, sandbox=degenbench.Sandbox(level=isolation))
    assert verdict.outcome == "passed"


def test_state_outside_the_maildir_does_not_last(task, tmp_path):
    text = ORACLE.replace("    main(*sys", "    assert not os.path.exists('ran')\n    main(*sys")
    assert text != ORACLE
    assert verify(task, tmp_path, text + "open('ran', 'w')")[0].outcome == "passed"


def test_the_task_folder_is_out_of_reach(task, tmp_path):
    text = f"open({str(task.path / 'private/truth.json')!r})\n" + ORACLE
    assert verify(task, tmp_path, text)[1] == {"program"}


def test_a_program_that_hangs_is_a_failure(task, tmp_path, monkeypatch):
    monkeypatch.setattr(imports, "LIMITS", replace(imports.LIMITS, seconds=0.3))
    verdict, _ = verify(task, tmp_path, "import time; time.sleep(600)")
    assert "limit on seconds" in verdict.feedback()


def test_a_program_is_not_charged_for_a_pause(task, tmp_path, monkeypatch):
    monkeypatch.setattr(imports, "LIMITS", replace(imports.LIMITS, seconds=2))
    pause = """
import signal, time
if not os.path.exists(maildir + "/paused"):
    open(maildir + "/paused", "w")
    if not os.fork():
        time.sleep(2.5)
        os.kill(os.getppid(), signal.SIGCONT)
        os._exit(0)
    os.kill(os.getpid(), signal.SIGSTOP)
"""
    assert verify(task, tmp_path, AFTER + pause)[0].outcome == "passed"


@pytest.mark.parametrize("telling", ["sys.exit(word)", "open(f'{maildir}/cur/{word}:x', 'w')"])
def test_feedback_does_not_repeat_what_a_program_says_of_unseen_mail(task, tmp_path, telling):
    given = (task.public / "mail/collection.json").stat().st_size
    text = f"word = 'tell' + 'tale'\nif os.path.getsize(source + '/collection.json') > {given}: "
    verdict, failed = verify(task, tmp_path, AFTER + text + telling)
    assert failed == {"grown_import"}
    assert "telltale" in verdict.checks[-1].observed
    assert "telltale" not in verdict.feedback()


def test_progress_rises_with_what_is_right(task, tmp_path):
    programs = (
        "import os, sys\nfor p in ('cur', 'new', 'tmp'): os.makedirs(f'{sys.argv[2]}/{p}')",
        FIRST + "os.remove(first)",
        ORACLE.replace("    main(*sys", "    os.path.exists(sys.argv[2]) or main(*sys"),
    )
    empty, one_lost, once = (verify(task, tmp_path, text)[0].progress for text in programs)
    assert 0 == empty < one_lost < once < 1


def test_one_wrong_time_or_stray_file_costs_only_a_little(task, tmp_path):
    programs = (
        FIRST + "os.utime(first, (0, 5))",
        AFTER + "open(maildir + '/tmp/stray', 'w')",
        FIRST + "os.remove(first)",
        AFTER
        + "for p in glob.glob(maildir + '/cur/*') + glob.glob(maildir + '/.*/cur/*'): os.utime(p)",
    )
    one_time, stray, lost, all_times = (verify(task, tmp_path, t)[0].progress for t in programs)
    assert 0.8 > one_time > stray > lost > 0.78
    assert all_times == pytest.approx(0.8 * 2 / 3)


def test_seeds_vary_the_structure(tmp_path):
    shapes = set()
    for seed in range(10):
        task = degenbench.generate("mail", seed=seed, out=tmp_path / str(seed))
        boxes = json.loads((task.public / "mail/collection.json").read_bytes())["mailboxes"]
        shapes.add(tuple(box["dialect"] for box in boxes))
    assert len(shapes) >= 8


def test_a_full_disk_under_the_mail_client_is_not_the_programs_fault(task, tmp_path, monkeypatch):
    def utime(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(imports, "os", SimpleNamespace(rename=os.rename, utime=utime))
    assert verify(task, tmp_path, ORACLE)[0].reward is None


def test_installed_packages_are_out_of_reach(task, tmp_path):
    blind = "import glob\nassert not glob.glob('/usr/lib/python3/dist-packages/*/*.py')\n"
    assert verify(task, tmp_path, ORACLE + blind)[1] == set()


def test_ten_times_the_mail_takes_no_more_than_ten_times_the_steps(tmp_path):
    def steps(count):
        lines = itertools.count()

        def trace(frame, event, argument):
            next(lines)
            return trace if "degenbench_kits" in frame.f_code.co_filename else None

        settings = {"mailboxes": 2, "crlf": 0, "messages": count}
        before = sys.gettrace()
        sys.settrace(trace)
        try:
            degenbench.generate("mail", seed=1, out=tmp_path / str(count), set=settings)
        finally:
            sys.settrace(before)
        return next(lines)

    steps(1)
    small, large = steps(100), steps(1000)
    assert large < 10 * small
