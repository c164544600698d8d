"""The images that the audit of one task makes."""

import re
import secrets
from contextlib import ExitStack
from dataclasses import dataclass, field

from degenbench._base.errors import Unavailable
from degenbench._base.scratch import scratch_folder
from degenbench._proving.audit.harbor.running.compose import Build
from degenbench._proving.audit.harbor.running.engine import Engine

_FROM = re.compile(rb"(?im)^([ \t]*FROM[ \t]+)(?:--\S+[ \t]+)*\S+")
# podman stumbles if another job removes an image while it searches its cache.
_REMOVED_MEANWHILE = re.compile("(image|layer) not known")


@dataclass(frozen=True)
class Images:
    """Builds and snapshots, which are removed when `stack` ends."""

    engine: Engine
    stack: ExitStack
    base: str | None
    keeps_builds: bool
    _built: dict[Build, str] = field(default_factory=dict)

    def of(self, image: str | Build, seconds: float) -> str:
        """The name of an image, which is built first if need be."""
        if isinstance(image, str):
            return image
        if image not in self._built:
            self._built[image] = self._build(image, seconds)
        return self._built[image]

    def snapshot(self, container: str) -> str:
        """An image of a container's files, without its volumes and processes."""
        name = new_name("localhost/")
        self.stack.callback(self.engine.clean_up, "rmi", name)
        self.engine.require("save a container", "commit", container, name)
        return name

    def _build(self, build: Build, seconds: float) -> str:
        name, text = new_name("localhost/"), with_base(build.dockerfile.read_bytes(), self.base)
        options = [*build.options, "--force-rm", "--tag", name]
        # In its default format podman ignores SHELL.
        if self.engine.program == "podman" and re.search(rb"(?im)^\s*SHELL\b", text):
            options.append("--format=docker")
        if not self.keeps_builds:
            self.stack.callback(self.engine.clean_up, "rmi", name)
        with scratch_folder() as scratch:
            (scratch / "Dockerfile").write_bytes(text)
            arguments = [*options, "--file", str(scratch / "Dockerfile"), str(build.context)]
            purpose = f"build {build.context.name}/{build.dockerfile.name}"
            try:
                self.engine.require(purpose, "build", *arguments, seconds=seconds)
            except Unavailable as error:
                if not _REMOVED_MEANWHILE.search(str(error)):
                    raise
                self.engine.require(purpose, "build", *arguments, seconds=seconds)
        return name


def with_base(dockerfile: bytes, base: str | None) -> bytes:
    """With `base` in the first `FROM`."""
    if base is None:
        return dockerfile
    return _FROM.sub(lambda found: found[1] + base.encode(), dockerfile, count=1)


def new_name(prefix: str = "") -> str:
    """For an image, a container, a volume or a network, so that leftovers are easy to find."""
    return f"{prefix}degenbench-audit-{secrets.token_hex(6)}"
