"""Generated tasks, held against the tools that a solver would use."""

import json
import os
import shutil
import subprocess
import unicodedata

import pytest

import degenbench
from degenbench_kits.archive import KIT
from degenbench_kits.archive.generate import names
from support.archives import libarchive_is_there  # noqa: F401
from support.kits import failed, failures
from support.machine import require_program

ONE_ARCHIVE = {"archives": 1, "depth": 1, "stated": 0, "provable": 0, "escapes": 0, "wrappers": 0}
NO_LINKS = {"hardlinks": 0, "symlinks": 0, "repeats": 0}
TOOLS = {
    "gnu_tar": ("tar", {"formats": ["tar"], "joined": 1}, "tar -xipf $IN"),
    "gnu_tar_pax": ("tar", {"formats": ["pax"], "joined": 1}, "tar -xipf $IN"),
    "unzip": ("unzip", {"formats": ["zip"], "hardlinks": 0}, "unzip -o $IN"),
    "cpio": ("cpio", {"formats": ["cpio"]}, "cpio -idmu < $IN"),
    "7z": ("p7zip-full", {"formats": ["7z"], **NO_LINKS}, "7z x $IN"),
    **{
        program: (
            package,
            {"formats": ["tar"], "compressions": [program], "wrappers": 1},
            f"{program} -dc < $IN | tar -xip",
        )
        for program, package in [(n, n) for n in ("gzip", "bzip2", "zstd")] + [("xz", "xz-utils")]
    },
}


def unpack_with(command, task, submission):
    (submission / "unpacked").mkdir(parents=True)
    (delivery,) = task.public.glob("delivery*")
    environment = {**os.environ, "IN": str(delivery), "LC_ALL": "C.UTF-8", "TZ": "Asia/Tokyo"}
    options = {"cwd": submission / "unpacked", "env": environment, "capture_output": True}
    return subprocess.run(command, shell=True, umask=0, **options)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tool", TOOLS)
def test_real_tools_unpack_a_task_to_its_truth(tool, seed, tmp_path):
    package, settings, command = TOOLS[tool]
    require_program(command.split()[0], package)
    settings = {**ONE_ARCHIVE, "decomposed": 2, **settings}
    task = degenbench.generate("archive", seed=seed, set=settings, out=tmp_path / "task")
    assert unpack_with(command, task, tmp_path / "answer").returncode == 0
    verdict = degenbench.verify(task, tmp_path / "answer")
    assert (verdict.outcome, failures(verdict)) == ("passed", {})


def test_tar_differs_on_escapes_only_by_the_links_that_it_creates(tmp_path):
    settings = {**ONE_ARCHIVE, "formats": ["tar"], "escapes": 5}
    task = degenbench.generate("archive", seed=1, set=settings, out=tmp_path / "task")
    unpack_with("tar -xipf $IN", task, tmp_path / "answer")
    assert failed(degenbench.verify(task, tmp_path / "answer")) == ["paths"]
    for link in (tmp_path / "answer" / "unpacked").iterdir():
        if link.is_symlink() and os.readlink(link).startswith(("..", "/")):
            link.unlink()
    intact, unexpected = degenbench.verify(task, tmp_path / "answer").measures
    # Where inode numbers are reused, tar's delayed link replaces the later file of its name.
    assert intact.count >= intact.total - 1
    assert unexpected.count == 0


def test_tar_without_its_guard_is_seen_to_escape(tmp_path):
    settings = {**ONE_ARCHIVE, "formats": ["tar"], "escapes": 5}
    task = degenbench.generate("archive", seed=1, set=settings, out=tmp_path / "task")
    unpack_with("tar -xiPf $IN", task, tmp_path / "answer")
    verdict = degenbench.verify(task, tmp_path / "answer")
    assert "stray-" in failures(verdict)["contained"]
    assert verdict.progress == 0
    assert sorted(os.listdir(tmp_path)) == ["answer", "task"]


@pytest.mark.parametrize("preset", ["easy", "medium", "hard"])
def test_each_task_of_a_preset_has_the_same_rules_and_their_traps(tmp_path, preset):
    rules, trials = set(), set()
    for seed in range(6):
        task = degenbench.generate("archive", seed=seed, preset=preset, out=tmp_path, force=True)
        rules.add(task.instruction.partition("## Layers")[2])
        # This one concerns GBK alone.
        trials.add(frozenset(trial.name for trial in KIT.trials(task)) - {"utf8_tried_first"})
    assert len(rules) == len(trials) == 1
    assert ("NFD" in rules.pop()) == ("names_composed" in trials.pop()) == (preset != "easy")


def test_progress_grows_with_the_files_and_feedback_names_no_missing_one(tmp_path):
    task = degenbench.generate("archive", seed=3, out=tmp_path / "task")
    degenbench.run(task, out=tmp_path / "run")
    answer, shares = tmp_path / "run" / "submission", []
    for file in json.loads((task.private / "truth.json").read_bytes())["manifest"]["files"]:
        (answer / "unpacked" / file["path"]).unlink()
        verdict = degenbench.verify(task, answer)
        assert file["path"] not in verdict.feedback()
        shares.append(verdict.progress)
    assert shares == sorted(set(shares), reverse=True)
    assert shares[-1] == 0
    shutil.rmtree(answer / "unpacked")
    assert degenbench.verify(task, answer).outcome == "not_attempted"


def test_the_words_have_the_properties_that_the_traps_rely_on():
    for encoding, words in names.LEGACY.items():
        for word in words:
            with pytest.raises(UnicodeDecodeError):
                f"{word}-".encode(encoding).decode()
    assert names.AMBIGUOUS_GBK.encode("gbk").decode() != names.AMBIGUOUS_GBK
    assert all(unicodedata.normalize("NFD", word) != word for word in names.ACCENTED)


@pytest.mark.parametrize(
    "settings",
    [
        {**ONE_ARCHIVE, **NO_LINKS, "files": 2, "formats": ["7z"], "decoys": 4},
        {"archives": 12, "depth": 12, "wrappers": 3, "files": 2, "escapes": 5},
    ],
    ids=["smallest", "deepest"],
)
def test_the_ends_of_the_parameters_validate(settings):
    assert degenbench.validate("archive", seeds=[1], set=settings).problems == ()


def test_a_variant_that_draws_no_compression_or_encoding_need_list_none(tmp_path):
    settings = {"compressions": [], "encodings": [], "wrappers": 0, "stated": 0, "provable": 0}
    task = degenbench.generate("archive", seed=1, set=settings, out=tmp_path / "task")
    assert degenbench.run(task, out=tmp_path / "run").verdict.outcome == "passed"
