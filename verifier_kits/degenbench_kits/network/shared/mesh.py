"""The documents of a mesh task, whose routers are described by the files that they start from."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from degenbench import Task
from degenbench.kit import Document, Value

MESH = "private/mesh.json"
ACCEPTANCE = "private/acceptance.json"

MeshFault = Literal[
    "slow_timer",
    "no_failback",
    "backup_preferred",
    "own_prefix_accepted",
    "transit_state",
    "lost_too_big",
    "widened_lan",
    "reassigned_subnet",
    "forged_source",
    "loose_filter",
    "untracked_accepted",
    "translation_accepted",
    "open_tunnel",
    "routed_segment",
    "no_hairpin",
    "unsaved_element",
    "unsaved_route",
    "unsaved_tunnel",
]

BACKUP_IN, BACKUP_OUT = "traffic in by the backup uplink", "traffic out by the backup uplink"

_Text = Annotated[str, Field(max_length=1 << 16)]


def is_mesh(task: Task) -> bool:
    """Whether the task is of this kind, and not a tree."""
    return MESH in task.files


class Files(Value):
    """What a node starts from, in the order of loading. Each is on disk as `NAME.conf`."""

    model_config = ConfigDict(extra="forbid")

    network: _Text
    sysctl: _Text = ""
    nftables: _Text = ""
    bird: _Text = ""


class Saved(Document):
    """The files of the site's routers: the contents of a mesh task's `network.json`."""

    routers: dict[str, Files]


class Port(Value):
    """One end of a cable. `peer` is the other, as `NODE:INTERFACE`."""

    peer: str
    mtu: int


class Mesh(Document):
    """The network as a solver finds it."""

    ports: dict[str, dict[str, Port]]
    """By node and interface."""
    saved: dict[str, Files]
    running: dict[str, Files]
    """What each of the site's routers was really given."""
    others: dict[str, Files]
    """The hosts and the providers."""
    services: tuple[tuple[str, str, int], ...]
    """A node, a protocol and a port."""


class Probe(Value):
    """An exchange of data, or an attempt at one that must come to nothing."""

    client: str
    source: str
    server: str
    target: str
    """The address that the client asks for."""
    arrival: str
    """Where the server listens, which differs behind NAT or a tunnel."""
    protocol: Literal["tcp", "udp"]
    port: int
    is_open: bool
    keeps_source: bool = False
    wrapped_for: str | None = None
    """A router: the datagram is sent to it inside VXLAN."""
    times: int = 1

    def __str__(self) -> str:
        way = f"{self.source} on {self.client} to {self.target}"
        return f"{way}, {'in VXLAN' if self.wrapped_for else f'{self.protocol} {self.port}'}"


class Stage(Value):
    """A state of the network, and what is tried in it."""

    name: str
    check: Literal["service", "failover"]
    probes: tuple[int, ...]
    down: tuple[str, ...] = ()
    """The two ends of the link that has failed."""
    has_stray_routes: bool = False
    spares_backup: bool = True


class Flaw(Value):
    """One fault of a mesh."""

    kind: MeshFault
    stage: str
    """Where it shows."""
    witnesses: tuple[tuple[str, int | str], ...]
    """Each is a stage, with a probe's number or a direction of the backup uplink."""
    files: dict[str, Files]
    """Those that differ from the healthy ones if this fault alone is left."""


class Acceptance(Document):
    """The test of a mesh, and the truth about it."""

    others: dict[str, Files]
    """Unlike in the world, hosts have further addresses and routes, and providers stray routes."""
    backup: str
    """The provider's end of the backup uplink."""
    probes: tuple[Probe, ...]
    stages: tuple[Stage, ...]
    """The first has all links up."""
    needed: int
    """How many of the first bear on `progress`. The rest matter only if those go well."""
    flaws: tuple[Flaw, ...]
    healthy: dict[str, Files]
