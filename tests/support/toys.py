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
    site = tmp_path_factory.getbasetemp() / "toy-worlds"
    if not site.exists():
        shutil.copytree(ROOT / "tests/support/third_party/toy_worlds", site / "toy_worlds")
        points = {
            "degenbench.kits": {name: f"toy_worlds:{name.upper()}" for name in TOYS},
            "degenbench.oracles": {name: f"toy_worlds:{name.upper()}_ORACLE" for name in TOYS},
        }
        register(site, "toy_worlds", points)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)


def register_toy_chains(tmp_path_factory, monkeypatch):
    """The same for `toy_chain`: `words`, and the faulty ones that are made from it."""
    site = tmp_path_factory.getbasetemp() / "toy-chain"
    if not site.exists():
        shutil.copytree(ROOT / "tests/support/third_party/toy_chain", site / "toy_chain")
        points = {
            "degenbench.kits": {name: f"toy_chain:{name.upper()}" for name in TOY_CHAINS},
            "degenbench.oracles": dict.fromkeys(TOY_CHAINS, "toy_chain:ORACLE"),
        }
        register(site, "toy_chain", points)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
