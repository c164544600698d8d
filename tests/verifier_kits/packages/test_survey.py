"""A source that the checker reads by itself means to it what it means to apt."""

from dataclasses import replace

import pytest

import degenbench
from degenbench_kits.packages.check.survey import plain_source, survey
from degenbench_kits.packages.shared.machine import Machine

LIST = "etc/apt/sources.list"
MIRROR = "@WORK@/root/srv/mirrors/north"
KEY = "@WORK@/root/etc/apt/keyrings/Vendor-2.asc"


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    out = tmp_path_factory.mktemp("packages") / "task"
    return degenbench.generate("packages", seed=1, preset="easy", out=out)


@pytest.mark.parametrize("path", [LIST, f"{LIST}.d/50-own.list"])
@pytest.mark.parametrize("line", [f"deb [signed-by={KEY}] copy:{MIRROR}", f"deb file:{MIRROR}"])
def test_apt_agrees(task, path, line):
    def view_of(text):
        machine = Machine({path: text.encode()}, frozenset(), frozenset())
        (view,) = survey(task, machine, "auto")
        # A list's name holds the folder in which apt was asked.
        sources = [replace(s, release=s.release.partition("_root_")[2]) for s in view.sources]
        return view.places, sources

    plain, commented = f"{line} ./\n", f"{line} ./\n# For apt to read.\n"
    assert plain_source({path: plain.encode()})
    assert not plain_source({path: commented.encode()})
    assert view_of(plain) == view_of(commented)


@pytest.mark.parametrize(
    "files",
    [
        {LIST: f"deb [trusted=yes] copy:{MIRROR} ./\n"},
        {LIST: f"deb [signed-by={KEY} trusted=yes] copy:{MIRROR} ./\n"},
        {LIST: f"deb [signed-by={KEY},{KEY}] copy:{MIRROR} ./\n"},
        {LIST: f"deb copy:{MIRROR}/../../../opt ./\n"},
        {LIST: f"deb copy:{MIRROR} ./\n" * 2},
        {LIST: f"deb copy:{MIRROR} ./\n", f"{LIST}.d/z.sources": "Trusted: yes\n"},
        {f"{LIST}.bak": f"deb copy:{MIRROR} ./\n"},
        {f"{LIST}.d/z.sources": f"deb copy:{MIRROR} ./\n"},
        {},
    ],
)
def test_anything_else_is_left_to_apt(files):
    assert plain_source({path: text.encode() for path, text in files.items()}) is None
