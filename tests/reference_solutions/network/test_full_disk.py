"""The oracle ends when it cannot write a capture."""

from dataclasses import replace

import pytest

import degenbench
from degenbench._running.world import job_in
from degenbench_reference.network import ORACLE, LabError


@pytest.mark.parametrize("free_pages", [0, 1, 2])
@pytest.mark.parametrize("folder", ["$DEGENBENCH_OUTPUT", "$TMPDIR"])
def test_a_full_disk_is_an_error_and_no_endless_wait(lab_tools, tmp_path, folder, free_pages):
    settings = {"kinds": "mtu_mismatch", "routers": 2, "branches": 0}
    task = degenbench.generate("network", seed=1, set=settings, out=tmp_path / "task")
    script = f"""mkdir /run/small; mount -t tmpfs -o size={4 + 4 * free_pages}k small /run/small
        echo >/run/small/filler"""
    with task.serve() as world:
        job = job_in(world)
        job.shell(script)
        small = ["env", f"{folder[1:]}=/run/small"]
        job = replace(job, exec=lambda argv: world.exec([*small, *argv], seconds=30))
        with pytest.raises(LabError, match=r"[Nn]o space left|I/O error"):
            ORACLE.solve(job)
