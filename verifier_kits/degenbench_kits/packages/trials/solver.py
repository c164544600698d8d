"""A second solver for the trials, which is told the faults and repairs them by another route."""

from dataclasses import dataclass
from typing import Self

from degenbench.kit import Job
from degenbench_kits.packages.shared.files import APT, MIRRORS, Request, Truth, Versions
from degenbench_kits.packages.shared.stanzas import pin

_SCRIPT = f"""
cd "$DPKG_ROOT"
rm -f {APT}/sources.list {APT}/preferences {APT}/sources.list.d/* {APT}/preferences.d/*
cp "$1" {APT}/trusted.gpg.d/added.asc
echo "deb file:$DPKG_ROOT/{MIRRORS}/$2 ./" >{APT}/sources.list.d/local.list
printf %s "$3" >{APT}/preferences
apt-get update
shift 3
apt-get install --yes --allow-change-held-packages "$@"
"""


@dataclass(frozen=True, kw_only=True)
class Solver:
    """Trusts a key for every source, reads the mirror in place, and leaves apt the libraries."""

    key: str
    mirror: str
    pins: Versions
    install: tuple[str, ...]
    recommends: bool = False

    @classmethod
    def knowing(cls, truth: Truth, request: Request) -> Self:
        """The one that does everything right."""
        story = truth.story
        faulty = [story.culprits[fault] for fault in ("hold", "too_new") if fault in story.culprits]
        providers = [
            name
            for name, version in truth.graph.items()
            if "replaces" in truth.built[f"{name}={version}"].control
        ]
        return cls(
            key=story.keys["current"],
            mirror=story.mirrors["good"],
            pins=request.pinned | {name: truth.graph[name] for name in faulty},
            install=(*providers, *faulty, *request.install),
        )

    def __call__(self, job: Job) -> None:
        """Run it, and raise if a step fails: then it would not be the answer that it claims."""
        pins = "\n".join(pin(name, version, 990) for name, version in self.pins.items())
        flags = [] if self.recommends else ["--no-install-recommends"]
        job.shell(_SCRIPT, self.key, self.mirror, pins, *flags, *self.install)
