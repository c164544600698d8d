"""`packages check`, on a repository that GnuPG signed and we did not generate."""

import gzip
import hashlib
import lzma
import shutil
import subprocess

import pytest

from degenbench import UsageError
from degenbench_kits.packages import check_status
from degenbench_kits.packages.signing import SigningKey
from support.machine import cli_json, require_program

INDEX = b"""\
Package: app
Version: 1:2.0-1
Architecture: amd64
Pre-Depends: libc (>= 2.3)
Depends: mailer | other:any

Package: libc
Version: 2.10
Architecture: amd64

Package: postbox
Version: 3
Architecture: all
Provides: mailer
Conflicts: mailer
"""
STATUS = INDEX.replace(b"\nVersion", b"\nStatus: install ok installed\nVersion") + (
    b"\nPackage: gone\nStatus: deinstall ok config-files\nVersion: 1\nDepends: nothing\n"
)
PACKAGES = "dists/stable/main/binary-amd64/Packages"


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    folder, home = tmp_path_factory.mktemp("signed"), tmp_path_factory.mktemp("g")
    gpg = [require_program("gpg", "gpg"), "--homedir", home, "--batch", "--passphrase", ""]
    require_program("gpg-agent", "gpg-agent")
    (folder / PACKAGES).parent.mkdir(parents=True)
    (folder / f"{PACKAGES}.xz").write_bytes(lzma.compress(INDEX))
    digest = hashlib.sha256(INDEX).hexdigest()
    release = f"Suite: stable\nSHA256:\n {digest} {len(INDEX)} main/binary-amd64/Packages\n"

    def run(*arguments, text=""):
        options = {"input": text.encode(), "capture_output": True, "check": True}
        return subprocess.run([*gpg, *arguments], **options).stdout

    try:
        run("--quick-generate-key", "Test <test@example.invalid>", "ed25519", "sign", "never")
        (folder / "dists/stable/InRelease").write_bytes(run("--clearsign", text=release))
        (folder / "key.asc").write_bytes(run("--armor", "--export"))
    finally:
        subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)
    (folder / "status").write_bytes(STATUS)
    return folder


@pytest.fixture
def mirror(signed, tmp_path):
    return shutil.copytree(signed, tmp_path / "a mirror")


def failures(mirror):
    verdict = check_status(mirror / "status", mirror, mirror / "key.asc")
    return {check.name: check.observed for check in verdict.checks if check.status == "failed"}


def edit(file, old, new):
    assert old in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old, new, 1))


def test_the_command_passes_a_true_status(mirror):
    code, verdict = cli_json("packages", "check", mirror / "status", mirror, "--keyring", mirror)
    assert (code, verdict["outcome"]) == (0, "passed")
    assert verdict["measures"] == [{"name": "packages_signed", "count": 3, "total": 3}]


def test_apts_own_lists_and_files_saved_on_windows_will_do(mirror):
    stem = "deb.example.invalid_debian_dists_stable"
    (mirror / "dists/stable/InRelease").rename(mirror / f"{stem}_InRelease")
    (mirror / f"{stem}_main_binary-amd64_Packages.gz").write_bytes(gzip.compress(INDEX))
    for file in (mirror / "status", mirror / "key.asc"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert failures(mirror) == {}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (b"Depends: mailer | other:any\n", b"", {"records": "relations differ"}),
        (b"Version: 3", b"Version: 4", {"records": "in no signed index: postbox=4"}),
        (b"ok installed", b"ok half-configured", {"transaction": "app is half-configured"}),
        (b"2.10", b"2.3~1", {"transaction": "app lacks libc (>= 2.3)", "records": "libc=2.3~1"}),
        (
            b"2.10\n",
            b"2.10\nProvides: mailer\n",
            {"transaction": "excludes libc", "records": "libc"},
        ),
    ],
)
def test_a_false_status_fails(old, new, expected, mirror):
    edit(mirror / "status", old, new)
    found = failures(mirror)
    assert found.keys() == expected.keys()
    assert all(expected[name] in found[name] for name in found)


def test_an_altered_index_an_altered_release_and_another_key_fail(mirror):
    (mirror / f"{PACKAGES}.xz").write_bytes(lzma.compress(INDEX + b"\n"))
    assert "is not the index that InRelease lists" in failures(mirror)["signatures"]
    (mirror / f"{PACKAGES}.xz").write_bytes(lzma.compress(INDEX)[:-30])
    assert "Packages.xz is" in failures(mirror)["signatures"]
    edit(mirror / "dists/stable/InRelease", b"stable", b"stabel")
    assert "was altered" in failures(mirror)["signatures"]
    (mirror / "key.asc").write_bytes(SigningKey(bytes(32), "Other <o@example.invalid>").armored())
    assert "in none of the keyrings" in failures(mirror)["signatures"]


def test_text_outside_the_signature_is_not_believed(mirror):
    forged = INDEX.replace(b"Version: 3", b"Version: 4")
    (mirror / PACKAGES).write_bytes(forged)
    tail = f"\nSHA256:\n {hashlib.sha256(forged).hexdigest()} 1 main/binary-amd64/Packages\n"
    with (mirror / "dists/stable/InRelease").open("a") as file:
        file.write(tail)
    assert failures(mirror).keys() == {"signatures"}


@pytest.mark.parametrize(
    ("path", "contents", "complaint"),
    [
        ("status", None, "cannot read"),
        ("status", b"", "records no installed package"),
        ("status", INDEX, "app has no Status"),
        ("status", STATUS + b"\n" + STATUS, "app is recorded twice"),
        ("key.asc", b"", "hold no key"),
        ("key.asc", b"<html>", "not an OpenPGP keyring"),
        ("key.asc", b"\x99\x01", "damaged at byte 0"),
        ("dists/stable/InRelease", None, "has no InRelease"),
        ("dists/stable/InRelease", b"Suite: stable\n", "is not an InRelease file"),
        (f"{PACKAGES}.xz", None, "no Packages file"),
    ],
)
def test_unusable_input_is_refused_with_its_cause(path, contents, complaint, mirror):
    (mirror / path).unlink()
    if contents is not None:
        (mirror / path).write_bytes(contents)
    with pytest.raises(UsageError, match=complaint):
        failures(mirror)
