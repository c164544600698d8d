import pytest

import degenbench
from degenbench._harnesses.adapters.prompts import prompt_of, tool_description
from support.toys import register_toys


@pytest.mark.usefixtures("namespaces")
@pytest.mark.parametrize("family", ["script", "room"])
def test_a_model_is_told_truly_what_outlasts_a_call(
    tmp_path_factory, monkeypatch, tmp_path, family
):
    register_toys(tmp_path_factory, monkeypatch)
    task = degenbench.generate(family, seed=1, out=tmp_path)
    with task.serve() as world:
        world.exec(["touch", "/tmp/note"])
        lasts = world.exec(["test", "-e", "/tmp/note"]).returncode == 0
    told = tool_description() + prompt_of(task)
    assert ("/tmp last" in told, "ends with it" in told) == (lasts, not lasts)
