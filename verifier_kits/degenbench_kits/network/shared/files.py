"""The names and shapes of the family's files."""

from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from degenbench.kit import Document, Value
from degenbench_kits.network.shared.settings import Setting
from degenbench_kits.network.shared.state import Flow

LAYOUT = "public/site.json"
START = "private/network.json"
TRUTH = "private/truth.json"

NETWORK = "network.json"
DIAGNOSIS = "diagnosis.json"
CAPTURES = "captures"

TRAFFIC = "traffic.json"
"""In `observed/`."""

FaultKind = Literal[
    "stale_record",
    "wrong_resolver",
    "missing_route",
    "blackhole_route",
    "policy_rule",
    "forwarding_off",
    "filter_rule",
    "mtu_mismatch",
    "icmp_dropped",
]
LAYERS: dict[FaultKind, Literal["name", "path", "size"]] = {
    "stale_record": "name",
    "wrong_resolver": "name",
    "missing_route": "path",
    "blackhole_route": "path",
    "policy_rule": "path",
    "forwarding_off": "path",
    "filter_rule": "path",
    "mtu_mismatch": "size",
    "icmp_dropped": "size",
}
"""In the order in which a client meets them: a fault hides those of the later layers."""

_AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Link(Value):
    """Two interfaces, each as `NODE:INTERFACE`, and the MTU that both should have."""

    ends: tuple[str, str]
    mtu: int


class Layout(Document):
    """What the network's documentation says: the contents of `site.json`."""

    service: Flow
    resolver: str
    """The node whose DNS server all hosts should use."""
    routers: tuple[str, ...]
    addresses: dict[str, dict[str, str]]
    """By node and interface."""
    links: tuple[Link, ...]
    flows: tuple[Flow, ...]

    def address(self, host: str) -> str:
        """A host's one address."""
        return self.addresses[host]["eth0"].partition("/")[0]


class Fault(Value):
    """What the generator did to a healthy network."""

    kind: FaultKind
    node: str
    wrong: tuple[Setting, ...] = ()
    """What it put in. Taking out any one of these ends the fault."""
    right: tuple[Setting, ...] = ()
    """What it took out."""
    subnet: str | None = None
    """For a fault of routing, the subnet that cannot be reached."""
    address: str | None = None
    """For a fault of naming, the stale address or the wrong resolver."""
    limit: int | None = None
    """For a fault of size, the MTU above which packets vanish."""


class Truth(Document):
    """The faults by layer, and the decoys."""

    faults: tuple[Fault, ...]
    decoys: tuple[Setting, ...]
    is_watched: bool = False
    """Whether the instruction tells of the record of packets, and asks for plain rules."""


class Sighting(NamedTuple):
    """What tells one occurrence of a symptom from every other, wherever it was captured."""

    kind: str
    source: str
    destination: str
    ports: tuple[int, int]
    identifier: int


class Traffic(Document):
    """The symptoms of the faults that the world itself saw: the contents of `traffic.json`."""

    symptoms: tuple[Sighting, ...]


class Finding(Value):
    """One fault, as a solver names it."""

    kind: Annotated[FaultKind, _AnyCase]
    node: Annotated[str, _AnyCase]


class Diagnosis(Value):
    """The contents of `diagnosis.json`."""

    faults: Annotated[tuple[Finding, ...], Field(min_length=1, max_length=100)]
