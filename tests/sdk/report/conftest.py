import json
from itertools import count

import pytest

import degenbench


@pytest.fixture(scope="session")
def real_record(example_task, tmp_path_factory):
    return degenbench.run(example_task, out=tmp_path_factory.mktemp("real") / "run")


@pytest.fixture
def store(real_record, tmp_path):
    """Writes a real record under another task, solver and outcome, into `tmp_path / "runs"`."""
    numbers = count()

    def write(task, outcome, name="model", *, stop="finished", about=(), verdict=(), **solver):
        record = real_record.model_dump(mode="json")
        record["task"] |= {"id": str(task), "instance": f"i{task}", **dict(about)}
        record["verdict"] |= {"outcome": outcome, **dict(verdict)}
        record["cost"] |= solver.pop("cost", {})
        record |= {"solver": {"name": name, **solver}, "stop": stop}
        (folder := tmp_path / f"runs/{next(numbers):04}").mkdir(parents=True)
        (folder / "record.json").write_text(json.dumps(record))
        return folder

    return write


@pytest.fixture
def summed(tmp_path):
    return lambda **options: degenbench.report(tmp_path / "runs", **options)
