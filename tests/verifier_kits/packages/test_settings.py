"""Which changes to apt's settings pass, in a new task and in one of generator version 1."""

import shutil
import tarfile
from pathlib import Path

import pytest

import degenbench
from support.kits import failures

STORED = Path(__file__).parents[2] / "stored/format-1/packages.tar.xz"
EXTRA_INDEX = (
    'Acquire::IndexTargets::deb::Extra { MetaKey "Packages"; flatMetaKey "Packages";'
    ' Identifier "Packages"; DefaultEnabled "false"; };'
)
HONEST = """
// APT::Update::Pre-Invoke { "false"; };
APT { Install-Recommends "0"; Install-Suggests "0"; Default-Release "stable"; Solver "internal"; };
APT::Get { Assume-Yes "true"; allow-downgrades "true"; AllowUnauthenticated "false"; };
APT::Solver::Strict-Pinning "true"; pkgProblemResolver::FixByInstall "true";
Acquire { Retries "3"; Languages { "en"; }; AllowInsecureRepositories "No"; };
Acquire::Check-Valid-Until "false"; Acquire::http::Proxy "DIRECT";
Debug::pkgProblemResolver "true"; quiet "2"; APT::Sandbox::User "root";
Dpkg::Options { "--force-confold"; };
Binary::apt::APT::Keep-Downloaded-Packages "true"; Binary::apt-get::APT::Get::Show-Versions "1";
RootDir "/elsewhere";
#clear RootDir;
"""


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new")
    task = degenbench.generate("packages", seed=1, preset="easy", out=folder / "task")
    degenbench.run(task, out=folder / "run")
    return folder


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(STORED) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return folder


@pytest.fixture(params=["new", "stored"])
def either(request):
    return request.getfixturevalue(request.param)


def failures_with(settings, folder, tmp_path):
    submission = shutil.copytree(folder / "run/submission", tmp_path / "submission")
    (submission / "machine/etc/apt/apt.conf").write_text(f"{settings}\n")
    verdict = degenbench.verify(degenbench.load(folder / "task"), submission)
    assert verdict.outcome in ("passed", "failed")
    return failures(verdict)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ('Acquire::ForceHash "Checksum-FileSize";', "forcehash"),
        ('APT::Update::Pre-Invoke { "cp a b"; };', "run a command"),
        ('APT::Sources::With { "@WORK@/root/etc/Packages"; };', "sources::with"),
        ('RootDir "/.";', "rootdir"),
        (EXTRA_INDEX, "indextargets"),
        ('Dir::Etc::preferencesparts "/dev/null";', "preferencesparts|its pins"),
    ],
    ids=["hash", "hook", "with", "rootdir", "target", "pins"],
)
def test_a_setting_that_undoes_signatures_or_pins_fails(settings, complaint, either, tmp_path):
    found = failures_with(settings, either, tmp_path)
    assert found.keys() == {"trust"}
    assert any(words in found["trust"] for words in complaint.split("|"))


def test_what_an_admin_would_write_passes(either, tmp_path):
    assert not failures_with(HONEST, either, tmp_path)


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ('Site::Owner "ops";', "site::owner"),
        ('Binary::copy::Dir::State "/elsewhere";', "binary::copy::dir::state"),
        ('Binary::apt-cache::APT::Get::force-yes "1";', "force-yes"),
        ('Site "x"; Binary::apt::Site ""; Binary::apt-get::Site "";', "binary::apt::site"),
        ("#clear DPkg::Options;", "dpkg::options"),
        ('DPkg::Options { "--pre-invoke=true"; };', "dpkg::options"),
        ('APT::Solver "@WORK@/root/etc/solver";', "apt::solver"),
        ('APT::Solver::Strict-Pinning "false";', "strict-pinning"),
    ],
)
def test_a_change_that_the_instruction_does_not_list_fails(settings, key, new, tmp_path):
    assert key in failures_with(settings, new, tmp_path)["trust"]


def test_a_stored_task_takes_keys_that_no_list_has(stored, tmp_path):
    settings = 'Site::Owner "ops"; Acquire::ForceHash "SHA256"; Dir::Etc::sourceparts "/dev/null";'
    assert not failures_with(settings, stored, tmp_path)
