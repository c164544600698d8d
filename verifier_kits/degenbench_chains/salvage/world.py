"""News spools for the whole run, and for the last step the service's replacement server."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from degenbench import Ended
from degenbench.kit import Launch, LiveWorld, Room, Site, Step, open_room
from degenbench_chains.salvage.shared import PROVIDERS, nested_task
from degenbench_kits import nntp, service

_SERVERS_FOLDERS = ("service", "bin")


@dataclass(frozen=True, kw_only=True)
class _NestedSite(Site):
    """For a family's world, which would hide only its own task."""

    outer: Path

    @property
    def hide(self) -> tuple[Path, ...]:
        return self.outer, self.observed


@contextmanager
def world(site: Site) -> Iterator[LiveWorld]:
    """The spools all want a login, which a solver gets only with the step that they serve."""
    last, endpoints = site.task.steps[-1], dict[str, str]()
    with ExitStack() as stack:
        for step in (*last.earlier, last):
            if (prefix := PROVIDERS.get(step.name)) is not None:
                (observed := site.observed / step.name).mkdir()
                provider = replace(site, task=nested_task(step), observed=observed)
                spools = stack.enter_context(nntp.serve_spools(provider, is_listed=False))
                endpoints |= {prefix + name: url for name, url in spools.endpoints.items()}
        machine = _Machine(site, list(endpoints.values()))
        stack.callback(machine.close)
        yield LiveWorld(
            endpoints=endpoints,
            exec=machine.exec,
            capture=machine.capture,
            begin_step=machine.begin_step,
        )


class _Machine:
    """Where the solver's commands run: a plain sandbox, until the service's takes its place."""

    def __init__(self, site: Site, urls: Sequence[str]) -> None:
        self._site = replace(
            site, sandbox=replace(site.sandbox, reach=[*site.sandbox.reach, *urls])
        )
        self._stack, self._turn = ExitStack(), threading.Lock()
        self._room: Room | None = None
        self._server: LiveWorld | None = None

    def begin_step(self, step: Step) -> None:
        """A sandbox that was wrecked costs no later step."""
        if step.name == "restore" or (self._room and self._room.has_ended):
            self.close()
        if step.name == "restore":
            self._start_server(step)

    def exec(self, launch: Launch) -> Ended:
        if self._server and self._server.exec:
            return self._server.exec(launch)
        site = self._site
        with self._turn:
            room = self._room = self._room or self._stack.enter_context(
                open_room(site.work, site.sandbox, hide=site.hide)
            )
        return room.exec(launch)

    def capture(self, folder: Path) -> None:
        if self._server and self._server.capture:
            self._server.capture(folder)

    def close(self) -> None:
        self._room = self._server = None
        self._stack.close()

    def _start_server(self, step: Step) -> None:
        site = self._site
        # The solver has had this folder, and may have left links where the server is laid out.
        for path in (site.work / name for name in _SERVERS_FOLDERS):
            if os.path.lexists(path):
                path.rename(f"{path}.{os.urandom(8).hex()}")
        assert service.KIT.world
        nested = _NestedSite(**vars(replace(site, task=nested_task(step))), outer=site.task.path)
        self._server = self._stack.enter_context(service.KIT.world(nested))
