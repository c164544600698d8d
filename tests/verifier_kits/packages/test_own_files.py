"""`packages check`, on a repository that GnuPG signed and we did not generate."""

import gzip
import hashlib
import lzma
import shutil
import subprocess
from datetime import UTC, datetime

import pytest

from degenbench import UsageError
from degenbench_kits.packages import check_status
from degenbench_kits.packages.generate.signing import SigningKey
from support.machine import cli, cli_json, require_program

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
FIRST, SECOND = (SigningKey(bytes([n]) * 32, "Test <test@example.invalid>") for n in (1, 2))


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
        (folder / "detached").mkdir()
        (folder / "detached/Release").write_text(release)
        (folder / "detached/Release.gpg").write_bytes(run("--armor", "--detach-sign", text=release))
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


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [
        (None, "cannot read"),
        (b"", "records no installed package"),
        (INDEX, "app has no Status"),
        (STATUS + b"\n" + STATUS, "app is recorded twice"),
    ],
)
def test_a_status_that_is_none_is_a_failed_result(contents, complaint, mirror):
    (mirror / "status").unlink()
    if contents is not None:
        (mirror / "status").write_bytes(contents)
    assert complaint in failures(mirror)["transaction"]
    ended = cli("packages", "check", mirror / "status", mirror, "--keyring", mirror)
    assert ended.returncode == (2 if contents is None else 1)


def publish(folder, key, prefix="", more=""):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{prefix}Packages").write_bytes(INDEX)
    text = f"{more}SHA256:\n {hashlib.sha256(INDEX).hexdigest()} {len(INDEX)} Packages\n"
    (folder / f"{prefix}InRelease").write_bytes(key.clearsign(text, 1_700_000_000))


def test_a_release_that_has_expired_fails(mirror):
    publish(mirror / "old", FIRST, more="Valid-Until: Mon, 01 Jan 2024 00:00:00 UTC\n")
    (mirror / "key.asc").write_bytes(FIRST.armored())
    given = (mirror / "status", mirror / "old", mirror / "key.asc")
    with pytest.raises(AssertionError, match="expired on Mon, 01 Jan 2024"):
        check_status(*given).require()
    assert check_status(*given, at=datetime(2023, 12, 31, tzinfo=UTC))


def test_a_detached_signature_is_verified(mirror):
    (mirror / "dists/stable/InRelease").unlink()
    shutil.copytree(mirror / "detached", mirror / "dists/stable", dirs_exist_ok=True)
    assert failures(mirror) == {}
    edit(mirror / "dists/stable/Release", b"stable", b"stabel")
    assert "was altered" in failures(mirror)["signatures"]


@pytest.mark.parametrize(("multi_arch", "is_met"), [(b"same", False), (b"foreign", True)])
def test_a_library_of_another_architecture_serves_only_if_it_is_foreign(multi_arch, is_met, mirror):
    other = b"2.10\nArchitecture: i386\nMulti-Arch: " + multi_arch
    edit(mirror / "status", b"2.10\nArchitecture: amd64", other)
    assert ("app lacks libc" not in failures(mirror).get("transaction", "")) is is_met


@pytest.mark.parametrize(("signer", "outcome"), [(FIRST, "passed"), (SECOND, "failed")])
def test_a_machines_sources_tie_each_key_to_its_repository(signer, outcome, mirror):
    lists, keys = mirror / "var/lib/apt/lists", mirror / "etc/apt/keyrings"
    keys.mkdir(parents=True)
    for name, key, signed_by in (("a", FIRST, signer), ("b", SECOND, SECOND)):
        (keys / f"{name}.asc").write_bytes(key.armored())
        publish(lists, signed_by, f"{name}.invalid_._")
        with (keys.parent / "sources.list").open("a") as file:
            file.write(f"deb [signed-by=/etc/apt/keyrings/{name}.asc] http://{name}.invalid ./\n")
    assert check_status(mirror / "status", lists, keys).outcome == outcome


@pytest.mark.parametrize(("signer", "code"), [(FIRST, 0), (SECOND, 1)])
def test_a_keyring_can_be_given_for_one_repository(signer, code, mirror):
    arguments = []
    for name, key, signed_by in (("a", FIRST, signer), ("b", SECOND, SECOND)):
        (mirror / f"{name}.asc").write_bytes(key.armored())
        publish(mirror / name, signed_by)
        arguments += [mirror / name, "--keyring", f"{mirror / name}={mirror / name}.asc"]
    assert cli("packages", "check", mirror / "status", *arguments).returncode == code
