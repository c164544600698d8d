"""The answers to the worked questions, held against dpkg and apt."""

import os
import re
import subprocess
from functools import cmp_to_key

from support.worked import asked, last_line, number_after


def run(*command, **options):
    environment = {**os.environ, "PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C"}
    return subprocess.run(command, capture_output=True, text=True, env=environment, **options)


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def test_dpkg_agrees_on_the_order_of_versions():
    for (block,), prompt, right in asked("packages", "versions", 6):
        letters = {version: letter for letter, version in map(str.split, block.splitlines())}
        order = cmp_to_key(
            lambda a, b: run("dpkg", "--compare-versions", a, "lt", b).returncode or -1
        )
        ordered = "".join(letters[version] for version in sorted(letters, key=order))
        assert ordered[number_after("places", prompt) - 1 :][:6] == right


def stanzas(listed, more):
    return "".join(
        f"Package: {name}\nVersion: {version}\nArchitecture: all\nDescription: x\n{more}\n\n"
        for name, version in map(str.split, listed.split(", "))
    )


def test_apt_agrees_on_the_candidates(tmp_path):
    for case, ((sources, pins), prompt, right) in enumerate(asked("packages", "candidates")):
        root, lines = tmp_path / str(case), ""
        *suites, (_, installed) = (line.rsplit(": ", 1) for line in sources.splitlines())
        for number, (fields, listed) in enumerate(suites):
            lines += f"deb [trusted=yes] http://s{number}.invalid/ ./\n"
            lists = f"var/lib/apt/lists/s{number}.invalid_._"
            write(root / f"{lists}Release", fields.replace(", ", "\n") + "\n")
            write(root / f"{lists}Packages", stanzas(listed, "Filename: x"))
        write(root / "status", stanzas(installed, "Status: install ok installed"))
        write(root / "etc/apt/sources.list", lines)
        write(root / "etc/apt/preferences", pins + "\n")
        names = re.search(r"of (.*)\?", last_line(prompt))[1].split(", ")
        options = (f"-oDir={root}", f"-oDir::State::status={root}/status", "-oDir::Cache=/dev/null")
        said = run("apt-cache", *options, "policy", *names).stdout
        assert ", ".join(re.findall(r"Candidate: \(?([\w.]+)", said)) == right


def test_dpkg_agrees_on_the_calls(tmp_path):
    for age, version in (("old", 1), ("new", 2)):
        control = (
            f"Package: x\nVersion: {version}\nArchitecture: all\nMaintainer: x\nDescription: x\n"
        )
        write(tmp_path / age / "DEBIAN/control", control)
        for script in ("preinst", "postinst", "prerm", "postrm"):
            call = f'"{age} {script} $1"'
            text = f"#!/bin/sh\ncd $DPKG_ROOT; echo {call} >>calls; ! grep -qsx {call} failing\n"
            write(tmp_path / age / "DEBIAN" / script, text, 0o755)
        (tmp_path / age / "DEBIAN").chmod(0o755)
        run("dpkg-deb", "-b", tmp_path / age, check=True)
    for case, ((block,), prompt, right) in enumerate(asked("packages", "failed_upgrades")):
        root, calls = tmp_path / str(case), dict(line.split("  ") for line in block.splitlines())
        write(root / "var/lib/dpkg/status", "")
        dpkg = ("dpkg", f"--root={root}", "--force-script-chrootless,not-root", "--log=/dev/null")
        run(*dpkg, "-i", tmp_path / "old.deb", check=True)
        failing = re.search(r"Calls (.*) would", prompt)[1].split(", ")
        write(root / "failing", "".join(f"{calls[letter]}\n" for letter in failing))
        write(root / "calls", "")
        run(*dpkg, "-i", tmp_path / "new.deb")
        assert (root / "calls").read_text().splitlines() == [calls[letter] for letter in right]
