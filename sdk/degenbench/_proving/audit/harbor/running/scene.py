"""A task's running containers."""

import tarfile
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from degenbench._base.errors import Unavailable
from degenbench._proving.audit.harbor.running.compose import Service
from degenbench._proving.audit.harbor.running.engine import Engine, Reply, last_lines
from degenbench._proving.audit.harbor.running.images import new_name
from degenbench._proving.audit.harbor.running.task import MAIN, Healthcheck

FROM_STDIN = ("-c", 'eval "$(cat)"')
"""Makes a shell take its script from standard input, since an argument holds only 128 KiB."""

_ADDRESS = "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}"


@dataclass(frozen=True)
class Scene:
    """One container for each service."""

    engine: Engine
    name: str = field(default_factory=new_name)

    def container(self, service: str = MAIN) -> str:
        """The engine's name for it."""
        return f"{self.name}-{service}"

    def run(
        self,
        script: str,
        *,
        user: str | int | None = None,
        env: Mapping[str, str] | None = None,
        seconds: float = 600,
        service: str = MAIN,
    ) -> Reply:
        """Run something of the task's as Harbor would: with bash, but in a sidecar with sh."""
        options = [f"--env={name}={value}" for name, value in (env or {}).items()]
        options += [] if user is None else [f"--user={user}"]
        shell = ["bash" if service == MAIN else "sh", *FROM_STDIN]
        arguments = ["exec", "--interactive", *options, self.container(service), *shell]
        return self.engine.call(*arguments, stdin=encoded(script), seconds=seconds)

    def as_root(self, purpose: str, script: str, stdin: bytes | IO[bytes] = b"") -> bytes:
        """Run a script of ours that must succeed."""
        arguments = ["exec", "--interactive", "--user=0", self.container(), "sh", "-c", script]
        return self.engine.require(purpose, *arguments, stdin=stdin)

    def upload(self, folders: Sequence[Path], target: str, then: str = ":") -> None:
        """Lay folders over `target`, which is a word for the shell. `then` saves a second call."""
        with _archive([(each, each.name) for f in folders for each in sorted(f.iterdir())]) as tar:
            script = f"mkdir -p {target} && tar -xf - -C {target} && {then}"
            self.as_root(f"copy files to {target}", script, tar)

    def wait_for(self, check: Healthcheck | None, service: str = MAIN) -> None:
        """As patient as Harbor, but it looks more often."""
        if check is None:
            return
        deadline = time.monotonic() + check.start_period_sec + check.retries * check.interval_sec
        while (
            reply := self.run(check.command, seconds=check.timeout_sec, service=service)
        ).code != 0:
            if time.monotonic() > deadline:
                logs = self.engine.call("logs", "--tail=5", self.container(service)).said
                said = last_lines(f"{logs}\n{reply.said}")
                raise Unavailable(f"the service {service} did not become healthy: {said}")
            time.sleep(0.2)


@contextmanager
def started(engine: Engine, services: Sequence[Service], *, has_network: bool) -> Iterator[Scene]:
    """Start services whose images are built, and remove them and their volumes afterwards."""
    scene = Scene(engine)
    with ExitStack() as stack:
        network = [] if has_network else ["--network=none"]
        joined = [each.name for each in services if each.network_mode is None]
        if len(joined) > 1:
            stack.callback(engine.clean_up, "network", "rm", scene.name)
            closed = [] if has_network else ["--internal"]
            engine.require("make a network", "network", "create", *closed, scene.name)
            network = [f"--network={scene.name}"]
        if volumes := {f"{scene.name}-{name}" for each in services for name, _ in each.volumes}:
            stack.callback(engine.clean_up, "volume", "rm", *volumes)
        for service in services:
            stack.callback(engine.clean_up, "rm", "-fv", scene.container(service.name))
            if service.network_mode:
                _start(scene, service, [_network_of(scene, service.network_mode)])
            elif len(joined) == 1:
                _start(scene, service, network)
            else:
                _start(scene, service, [*network, f"--network-alias={service.name}"])
                network += _host_entry(scene, service.name)
        yield scene


def encoded(text: str) -> bytes:
    """For a container. File names keep bytes that are no UTF-8."""
    return text.encode(errors="surrogateescape")


def _start(scene: Scene, service: Service, network: list[str]) -> None:
    engine, name, purpose = scene.engine, scene.container(service.name), f"start {service.name}"
    options = [f"--name={name}", "--stop-timeout=0", *network, *service.options]
    options += [f"--volume={scene.name}-{volume}:{place}" for volume, place in service.volumes]
    verb = ["create"] if service.copies else ["run", "--detach"]
    engine.require(purpose, *verb, *options, str(service.image), *service.command)
    if service.copies:
        with _archive([(path, place.lstrip("/")) for path, place in service.copies]) as tar:
            engine.require(purpose, "cp", "-", f"{name}:/", stdin=tar)
        engine.require(purpose, "start", name)
    if service.runs_to_its_end:
        engine.require(f"wait for {service.name}", "wait", name)
    else:
        scene.wait_for(service.healthcheck, service.name)


def _network_of(scene: Scene, mode: str) -> str:
    kind, _, service = mode.partition(":")
    return f"--network=container:{scene.container(service)}" if service else f"--network={kind}"


def _host_entry(scene: Scene, service: str) -> list[str]:
    """For the services that start later, since podman may have no name server."""
    found = scene.engine.call("inspect", "--format", _ADDRESS, scene.container(service))
    address = found.output.decode().strip()
    return [f"--add-host={service}:{address}"] if found.code == 0 and address else []


@contextmanager
def _archive(members: Sequence[tuple[Path, str]]) -> Iterator[IO[bytes]]:
    def of_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w", format=tarfile.GNU_FORMAT) as tar:
            for path, name in members:
                tar.add(path, name, filter=of_root)
        yield file
