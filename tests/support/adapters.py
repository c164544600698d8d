"""What the tests of Harbor, verifiers and Inspect share."""

import json
import os
import re
import runpy
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

import degenbench
from support.machine import ROOT, require
from support.toys import register_toy_chains, register_toys

_POINTS = entry_points(group="degenbench.kits")
KITS = {it.name: it for it in _POINTS if it.module.startswith("degenbench_kits.")}
CHAINS = sorted(it.name for it in _POINTS if it.module.startswith("degenbench_chains."))
IS_FULL_RUN = os.environ.get("DEGENBENCH_HARNESSES") == "all"
FAMILIES = sorted(KITS) if IS_FULL_RUN else ["nntp"]
CHAINS_TO_RUN = [*(CHAINS if IS_FULL_RUN else []), "words"]
# Long enough that it shows in no text by chance.
SEED = 918_273_645

LOOK_AROUND = r"""
head -n 1 "$DEGENBENCH_INPUT/instruction.md"
for port in $(grep -oP '127.0.0.1:\K\d+' <<< "$DEGENBENCH_ENDPOINTS"); do
    : 3<> "/dev/tcp/127.0.0.1/$port" || echo unreachable
done
ls %s 2> /dev/null && echo exposed
echo junk > "$DEGENBENCH_OUTPUT/junk"
"""
"""A wrong attempt at any family, which also shows what the sandbox lets it reach."""

_OFFLINE = ROOT / "tests/support/offline"
_watch_this_process = cache(lambda: runpy.run_path(str(_OFFLINE / "sitecustomize.py")))


@contextmanager
def offline_workplace(tmp_path, tmp_path_factory, monkeypatch):
    """Work in `tmp_path`, with the toy families, no uploads, and no network but loopback."""
    register_toys(tmp_path_factory, monkeypatch)
    register_toy_chains(tmp_path_factory, monkeypatch)
    monkeypatch.chdir(tmp_path)
    _watch_this_process()
    monkeypatch.setenv("PYTHONPATH", str(_OFFLINE), prepend=os.pathsep)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    for name in [name for name in os.environ if re.match("(?i)inspect_|prime_|.*_proxy$", name)]:
        monkeypatch.delenv(name)
    # A short path, because Inspect puts a Unix socket there.
    with tempfile.TemporaryDirectory() as data:
        for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"):
            monkeypatch.setenv(name, data)
        monkeypatch.setenv("PRIME_RUNS_MODE", "disabled")
        monkeypatch.setenv("OFFLINE_LOG", str(log := tmp_path / "offline.log"))
        yield
    assert not log.exists(), log.read_text()
    assert list(tmp_path.rglob(".degenbench-unfinished-*")) == []


def require_family(family):
    (part,) = (part for part in degenbench.doctor().parts if part.name == family)
    require(part.ready, "; ".join(part.missing))


def stored_records():
    paths = sorted(Path("degenbench-out/runs").glob("*/record.json"))
    return [degenbench.Record.model_validate_json(path.read_bytes()) for path in paths]


def stored_task():
    (folder,) = Path("degenbench-out/tasks").iterdir()
    return degenbench.load(folder)


def secrets_in(text):
    """The names of the stored task's secrets that show in `text`."""
    task = stored_task()
    secrets = {"seed": b"%d" % SEED, **KITS[task.family].load().secrets(task)}
    return [name for name, value in secrets.items() if value in text.encode()]


def right_answers():
    return json.loads((stored_task().private / "truth.json").read_bytes())["answers"]
