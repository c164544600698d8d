"""The answers to the worked questions, held against dpkg and apt."""

import io
import os
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from support.worked import asked, last_line, numbers


@pytest.fixture
def in_memory(tmp_path):
    """dpkg syncs its database whatever it is told, which on a disk takes most of the time."""
    if not os.access("/dev/shm", os.W_OK) or os.statvfs("/dev/shm").f_flag & os.ST_NOEXEC:
        yield tmp_path
        return
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


def run(*command):
    environment = {**os.environ, "PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C"}
    return subprocess.run(command, capture_output=True, text=True, env=environment, input="")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def tar(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size, member.mode, member.uid = len(text), 0o755, os.getuid()
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


def dpkg(root, command, control, files):
    """Runs the command, after making the package that it names."""
    *options, subject = command.split()
    if subject.endswith(".deb"):
        fields = f"Package: weir\nVersion: {numbers(subject)[0]}\nArchitecture: all\n"
        members = {
            "debian-binary": b"2.0\n",
            "control.tar": tar({"control": fields, **control}),
            "data.tar": tar(files),
        }
        parts = (f"{name:16}{0:<32}{len(it):<10}`\n".encode() + it for name, it in members.items())
        (subject := root / subject).write_bytes(b"!<arch>\n" + b"".join(parts))
    forced = "--force-script-chrootless,not-root,unsafe-io"
    run("dpkg", f"--root={root}", forced, "--log=/dev/null", *options, subject)


def test_dpkg_agrees_on_the_conffiles(in_memory):
    for case, ((block,), prompt, right) in enumerate(asked("packages", "conffiles")):
        write((root := in_memory / str(case)) / "var/lib/dpkg/status", "")
        for line in block.splitlines():
            program, command = line.split("  #")[0].split(" ", 1)
            if program == "rm":
                (root / line[-1]).unlink(missing_ok=True)
            elif program == "echo":
                write(root / line[-1], command[0])
            else:
                files = dict(re.findall(r"(\w)=(\w)", line))
                dpkg(root, command, {"conffiles": "".join(f"/{it}\n" for it in files)}, files)
        paths = [root / name for name in re.findall(r" (\w)[,?]", last_line(prompt))]
        assert ", ".join(it.read_text() if it.exists() else "none" for it in paths) == right


def test_apt_agrees_on_the_priorities(tmp_path):
    for case, ((suites, files), prompt, right) in enumerate(asked("packages", "priorities")):
        root, sources = tmp_path / str(case), ""
        for n, host, fields in re.findall(r"(\d) from (\S+): (.*)", suites):
            sources += f"deb [trusted=yes] http://{host}/{n} ./\n"
            lists = f"var/lib/apt/lists/{host}_{n}_._"
            write(root / f"{lists}Release", fields.replace(", ", "\n") + "\n")
            stanzas = (
                f"Package: {name}\nSource: {source}\nArchitecture: {machine}\nVersion: {n}\n\n"
                for name, source, machine in [
                    ("weir", "weir", "amd64"),
                    ("libweir1", "weir", "amd64"),
                    ("libweir1", "weir", "i386"),
                    ("weir-doc", "gauge", "all"),
                ]
            )
            write(root / f"{lists}Packages", "".join(stanzas))
        write(root / "etc/apt/sources.list", sources)
        for name, text in re.findall(r"(?s)==> (\S+) <==\n(.*?)(?===>|\Z)", files):
            write(root / "etc/apt/preferences.d" / name, text)
        target = re.search(r"Release` is `(.*?)`", prompt)[1]
        options = (f"Dir={root}", "Dir::State::status=/dev/null", "Dir::Cache=/dev/null")
        options += ("APT::Architecture=amd64", "APT::Architectures=amd64,i386")
        options += (f"APT::Default-Release={target}",)
        names = re.findall(r"of (\S+)[,?]", last_line(prompt))
        said = run("apt-cache", *(f"-o{it}" for it in options), "policy", *names).stdout
        falling = re.findall(r"(?m)^     \d (\d+)$", said)
        assert ", ".join(falling[3::-1] + falling[:3:-1]) == right


def test_dpkg_agrees_on_the_calls(in_memory):
    for case, ((block,), prompt, right) in enumerate(asked("packages", "scripts")):
        write((root := in_memory / str(case)) / "var/lib/dpkg/status", "")
        first, last = numbers(last_line(prompt))[:2]
        found = []
        for number, command, failing in re.findall(r"(\d)\. dpkg (.*)  # (.*)", block)[:last]:
            write(root / "failing", failing + "\n")
            write(root / "calls", "")
            scripts = {
                name: f"#!/bin/sh\ncd $DPKG_ROOT; echo {command[-5]} {name} $1 $2 >>calls\n"
                f'read it <failing; case "$it" in *"{name} $1"*) exit 1; esac\n'
                for name in ("preinst", "postinst", "prerm", "postrm")
            }
            dpkg(root, command, scripts, {})
            if int(number) >= first:
                state = re.search(r"Status: .* (\S+)", (root / "var/lib/dpkg/status").read_text())
                found += (root / "calls").read_text().splitlines()
                found.append(state[1] if state else "not-installed")
        assert ", ".join(found) == right
