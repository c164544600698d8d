"""The extractor that a task can ask for, and the unseen archives on which it is tried."""

import os
import shutil
import subprocess
import tarfile
from typing import get_args

import pytest

import degenbench
from degenbench_kits.archive import KIT, check_tree
from degenbench_kits.archive.shared import PROGRAM, TRUTH, UNSEEN, Truth
from degenbench_kits.archive.trials.extractors import wrong_extractors
from degenbench_kits.archive.variant import Feature
from degenbench_reference.archive import extract
from degenbench_reference.archive.program import members_of
from support.archives import libarchive_is_there  # noqa: F401
from support.kits import failed

FEATURES = get_args(Feature)
# Tools keep links that lead outside, and open no archive within another.
BY_OUR_RULES = {"link_chains", "lookalikes"}
TOOLS = {
    "unicode_paths": ["unzip", "-q"],
    "streamed": ["unzip", "-q"],
    "ntfs_times": ["7z", "x"],
    "two_devices": ["bsdtar", "-xpf"],
}


def generated(folder, **settings):
    return degenbench.generate("archive", seed=3, preset="easy", set=settings, out=folder / "task")


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extractor")
    task = generated(folder, unseen=len(FEATURES))
    assert degenbench.run(task, out=folder / "run").verdict.outcome == "passed"
    return task, folder / "run" / "submission"


@pytest.mark.parametrize("feature", [each for each in FEATURES if each not in BY_OUR_RULES])
def test_a_standard_tool_agrees_with_the_truth(tmp_path, feature):
    command = TOOLS.get(feature, ["tar", "-xipf"])
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    task = generated(tmp_path, unseen=1, features=[feature])
    with tarfile.open(task.path / UNSEEN) as tar:
        (member,) = tar
        (archive := tmp_path / "archive").write_bytes(tar.extractfile(member).read())
    if feature in TOOLS:
        plain = subprocess.run(["bsdcat", archive], capture_output=True, check=True).stdout
        archive.write_bytes(plain)
    (folder := tmp_path / "tree" / member.name).mkdir(parents=True)
    environment = {**os.environ, "TZ": "UTC", "LC_ALL": "C.UTF-8"}
    subprocess.run(
        [*command, archive], cwd=folder, env=environment, capture_output=True, check=True
    )
    manifest = task.read_model(TRUTH, Truth).unseen
    if feature == "ntfs_times":
        # Tools take the code page from the locale, so only the times are compared.
        times = {int(path.stat().st_mtime) for path in folder.iterdir()}
        assert times == {file.mtime for file in manifest.files}
    else:
        (tmp_path / "manifest.json").write_text(manifest.model_dump_json(), encoding="utf-8")
        check_tree(tmp_path / "tree", tmp_path / "manifest.json").require()


def test_the_tool_for_own_files_reads_every_feature(solved, tmp_path):
    task, _ = solved
    manifest = task.read_model(TRUTH, Truth).unseen
    # It reads a DOS time in the local zone, so the one file that has no other is exempt.
    files = [
        f.model_copy(update={"mtime": None})
        if f.mode is None and f.path.rpartition("/")[2].isascii()
        else f
        for f in manifest.files
    ]
    (tmp_path / "manifest.json").write_text(
        manifest.model_copy(update={"files": tuple(files)}).model_dump_json(), encoding="utf-8"
    )
    extract(task.path / UNSEEN, tmp_path / "tree", nested=True)
    check_tree(tmp_path / "tree", tmp_path / "manifest.json").require()


def test_each_misreading_fails_the_extractor_alone_and_costs_its_share(solved, tmp_path):
    task, right = solved
    answer = shutil.copytree(right, tmp_path / "answer", symlinks=True)
    trials = [trial for trial in wrong_extractors(task) if trial.name.endswith("_misread")]
    assert len(trials) == len(FEATURES)
    assert {trial.name for trial in trials} <= {trial.name for trial in KIT.trials(task)}
    for trial in trials:
        trial.change(answer)
        verdict = degenbench.verify(task, answer)
        assert failed(verdict) == ["extractor"], trial.name
        assert verdict.progress > 0.85


@pytest.mark.parametrize("program", [None, "", "not Python", "import sys; open(sys.argv[2], 'w')"])
def test_without_a_working_extractor_half_is_done(solved, tmp_path, program):
    task, right = solved
    answer = shutil.copytree(right, tmp_path / "answer", symlinks=True)
    (answer / PROGRAM).unlink()
    if program is not None:
        (answer / PROGRAM).write_text(program)
    verdict = degenbench.verify(task, answer)
    assert (failed(verdict), verdict.progress) == (["extractor"], 0.5)


def test_installed_packages_are_out_of_reach(solved, tmp_path):
    task, right = solved
    answer = shutil.copytree(right, tmp_path / "answer", symlinks=True)
    with (answer / PROGRAM).open("a") as program:
        program.write("import glob\nassert not glob.glob('/usr/lib/python3/*-packages/*/*.py')\n")
    assert degenbench.verify(task, answer).outcome == "passed"


@pytest.mark.parametrize(
    ("use", "checks"),
    [
        ("import ctypes", []),
        ("import ctypes; ctypes.CDLL('libc.so.6')", ["extractor"]),
        ("import subprocess; subprocess.run(['true'])", ["extractor"]),
        ("import ctypes; ctypes.CDLL(None).dlopen(b'libz.so.1', 1)", ["extractor"]),
        ("import os; os.fork()", ["extractor"]),
        ("import os; os.system('true')", ["extractor"]),
    ],
)
def test_other_programs_and_libraries_are_absent(solved, tmp_path, use, checks):
    task, right = solved
    answer = shutil.copytree(right, tmp_path / "answer", symlinks=True)
    with (answer / PROGRAM).open("a") as program:
        program.write(f"{use}\n")
    assert failed(degenbench.verify(task, answer)) == checks


def test_the_extractor_is_an_output_only_where_it_is_asked_for(solved, tmp_path):
    assert KIT.outputs_of(solved[0]) == [*KIT.outputs, PROGRAM]
    assert KIT.outputs_of(generated(tmp_path)) == [*KIT.outputs]


def test_the_oracles_program_leaves_other_data_alone():
    for data in (b"", bytes(1024), b"070701,3\n", b"BZh is no bzip2"):
        assert members_of(data) is None
