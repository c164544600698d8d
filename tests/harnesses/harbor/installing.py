"""Installing the `shed` family as a third party's distribution would be."""

import shutil
from pathlib import Path

ENTRY_POINTS = """\
[degenbench.kits]
shed = shed:KIT

[degenbench.oracles]
shed = shed:ORACLE
"""


def install_shed(site, tool="iniconfig"):
    """Return the environment in which a command finds it. Its extra `tools` requires `tool`."""
    texts = {
        "shed/instruction.md": "Ring the bell. Write $PASSWORD to `latch`, inside the world.\n",
        "shed-1.dist-info/entry_points.txt": ENTRY_POINTS,
        "shed-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: shed\nVersion: 1\n"
        f"Requires-Dist: {tool}; extra == 'tools'\nRequires-Dist: pluggy; extra == 'others'\n",
    }
    texts["shed-1.dist-info/RECORD"] = "".join(f"{n},,\n" for n in [*texts, "shed/__init__.py"])
    for name, text in texts.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    shutil.copy(Path(__file__).with_name("shed.py"), site / "shed/__init__.py")
    return {"PYTHONPATH": str(site)}
