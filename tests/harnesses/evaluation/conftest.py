import json
from pathlib import Path
from types import SimpleNamespace

import pytest

import degenbench
from support.adapters import offline_workplace
from support.chat_endpoint import scripted_endpoint

KEY = "sk-not-for-solvers"


@pytest.fixture(autouse=True)
def _workplace(namespaces, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr("degenbench._harnesses.retrying._FIRST_WAIT", 0.01)
    with offline_workplace(tmp_path, tmp_path_factory, monkeypatch):
        yield
    files = filter(Path.is_file, tmp_path.rglob("*"))
    assert [path for path in files if KEY.encode() in path.read_bytes()] == []


@pytest.fixture
def attempt():
    """One task put to a scripted model. Gives the run's parts, its outcome and the requests."""

    def run(*turns, family="room", answer=None, model=None, **options):
        with scripted_endpoint(*turns, answer=answer) as (url, requests):
            served = degenbench.Model(
                name="scripted", base_url=url, **{"retries": 2, **(model or {})}
            )
            report = degenbench.evaluate(
                family, out="job", model=served, **{"seeds": [0], **options}
            )
        (folder,) = Path("job/runs").iterdir()
        steps = folder / "trajectory.json"
        return SimpleNamespace(
            report=report,
            outcome=report.runs[0].outcome,
            record=degenbench.Record.model_validate_json((folder / "record.json").read_bytes()),
            steps=json.loads(steps.read_bytes())["steps"] if steps.exists() else None,
            requests=requests,
            folder=folder,
        )

    return run
