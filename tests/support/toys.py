"""Registering the toy families as a third party's package would."""

import os
import shutil

from support import toy_families

_ENTRY_POINTS = """
[degenbench.kits]
script = toy_kits:SCRIPT
room = toy_kits:ROOM
[degenbench.oracles]
script = toy_kits:SCRIPT_ORACLE
room = toy_kits:ROOM_ORACLE
"""


def register_toys(tmp_path_factory, monkeypatch):
    """Makes the families known to this Python and to those that it starts."""
    folder = tmp_path_factory.getbasetemp() / "toys"
    if not folder.exists():
        info, package = folder / "toy_kits-1.dist-info", folder / "toy_kits"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: toy-kits\nVersion: 1\n")
        (info / "entry_points.txt").write_text(_ENTRY_POINTS)
        package.mkdir()
        shutil.copy(toy_families.__file__, package / "__init__.py")
        (package / "instruction.md").write_text("Say the word.\n")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
