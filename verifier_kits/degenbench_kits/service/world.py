"""The replacement server: the programs and the configuration, and empty volumes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from degenbench.kit import LiveWorld, Site
from degenbench_kits.service import machine, state
from degenbench_kits.service.files import SETTINGS, STATE, TRUTH, Truth
from degenbench_kits.service.state import Member


@contextmanager
def server(site: Site) -> Iterator[LiveWorld]:
    """Nothing runs until the solver starts it."""
    major = site.task.read_model(TRUTH, Truth).postgres
    machine.require_programs(major)
    untouched = {
        **{name: Member(0o700, None) for name in state.KEPT},
        **{path: Member(0o644, (site.task.public / path).read_bytes()) for path in SETTINGS},
    }
    state.lay_out(untouched | dict.fromkeys(("log", "run"), Member(0o755, None)), site.work)
    machine.install(site.work, {"stack.py": "stack", "application.py": "application.py"})
    with machine.service_room(site.work, major, site.sandbox, site.hide) as room:

        def capture(folder: Path) -> None:
            # The files of a running database are no consistent copy.
            machine.stop_database(room, site.work, major, "fast")
            if os.path.lexists(folder / STATE):
                (folder / STATE).rename(folder / f"{STATE}.{os.urandom(8).hex()}")
            if (found := state.take(site.work)) != untouched:
                with (folder / STATE).open("xb") as file:
                    state.pack(found, file)

        yield LiveWorld(exec=room.exec, capture=capture)
