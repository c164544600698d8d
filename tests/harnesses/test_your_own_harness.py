import pytest

import degenbench
from support.manual import run_python


@pytest.mark.usefixtures("namespaces")
def test_the_loop_of_the_manual_leaves_runs_that_regrade(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_python("your-own-harness.md")
    assert capsys.readouterr().out == "not_attempted 0.0\n" * 3
    assert degenbench.regrade(".").unchanged == 3
