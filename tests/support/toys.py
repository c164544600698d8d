"""The families of `toy_worlds`, for tests that need them in their own process too."""

import os
import shutil

from support.machine import ROOT, register

TOYS = ("script", "room")
TOY_CHAINS = ("words", "early", "ahead", "behind", "blunt", "trusting", "amnesic")
ADD = 'cat "$DEGENBENCH_INPUT/line" >> "$DEGENBENCH_OUTPUT/words.py"'
"""Solves any step of `words`."""


def register_toys(tmp_path_factory, monkeypatch):
    """Make the families known, for one test, to this Python and to those that it starts."""
    oracles = {name: f"{name.upper()}_ORACLE" for name in TOYS}
    _register("toy_worlds", oracles, tmp_path_factory, monkeypatch)


def register_toy_chains(tmp_path_factory, monkeypatch):
    """The same for `toy_chain`: `words`, and the faulty ones that are made from it."""
    _register("toy_chain", dict.fromkeys(TOY_CHAINS, "ORACLE"), tmp_path_factory, monkeypatch)


def _register(package, oracles, tmp_path_factory, monkeypatch):
    site = tmp_path_factory.getbasetemp() / package.replace("_", "-")
    if not site.exists():
        shutil.copytree(ROOT / "tests/support/third_party" / package, site / package)
        points = {
            "degenbench.kits": {name: f"{package}:{name.upper()}" for name in oracles},
            "degenbench.oracles": {name: f"{package}:{it}" for name, it in oracles.items()},
        }
        register(site, package, points)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
