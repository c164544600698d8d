"""A network as data: what a lab is built from, and what is read back from it."""

import re
from ipaddress import IPv4Interface
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from degenbench.kit import Document, Value

_MOST_NODES = 100
_MOST_LINES = 2000


def _like(pattern: str, what: str) -> AfterValidator:
    def validate(given: str) -> str:
        # Tools print their lines with tabs and indents, and people paste them so.
        text = given.replace("\t", " ").strip(" ")
        if not (text.isprintable() and re.fullmatch(pattern, text, re.ASCII)):
            raise ValueError(f"{text[:80]!r} is not {what}")
        return text

    return AfterValidator(validate)


_NodeName = Annotated[str, _like(r"\w[\w.-]{0,63}", "a name of letters, digits, _, . and -")]
_InterfaceName = Annotated[str, _like(r"(?!lo$)\w[\w.-]{0,14}", "a name for an interface")]
_Address = Annotated[
    str,
    _like(r"[\d.]+/\d+", "an IPv4 address with a prefix length"),
    AfterValidator(lambda text: str(IPv4Interface(text))),
]
# These follow a command of `ip -batch`, and must not be able to start another.
_Arguments = Annotated[str, _like(r"\w[\w .:/-]{0,499}", "a line of plain arguments for ip")]
_Sysctl = Annotated[str, _like(r"net\.ipv4(\.[\w-]+)+ ?= ?-?\d+", "like net.ipv4.ip_forward=1")]
_Line = Annotated[str, _like(r".{0,10000}", "one line of text")]
_Record = Annotated[str, _like(r"[\da-fA-F.:]+( +[^ ]+)+", "an address followed by a name")]
_Few = Field(max_length=_MOST_LINES)


class _Exact(Value):
    """A misspelt key would quietly give another network."""

    model_config = ConfigDict(extra="forbid")


class Interface(_Exact):
    """One end of a veth pair. `peer` is the other, as `NODE:INTERFACE`."""

    peer: str
    addresses: Annotated[tuple[_Address, ...], _Few] = ()
    mtu: int = Field(1500, ge=68, le=65535)


class Node(_Exact):
    """One network namespace. Each list has lines as the tool that reads it takes them."""

    interfaces: Annotated[dict[_InterfaceName, Interface], Field(max_length=_MOST_NODES)]
    routes: Annotated[tuple[_Arguments, ...], _Few] = ()
    rules: Annotated[tuple[_Arguments, ...], _Few] = ()
    sysctls: Annotated[tuple[_Sysctl, ...], _Few] = ()
    firewall: Annotated[tuple[_Line, ...], _Few] = ()
    resolver: Annotated[tuple[_Line, ...], _Few] = ()
    hosts: Annotated[tuple[_Record, ...], _Few] = ()
    zone: Annotated[tuple[_Record, ...], _Few] = ()
    """A node that has records runs dnsmasq."""
    other: Annotated[tuple[_Line, ...], _Few] = ()
    """What was found in a live node that the lists above cannot say. It is not rebuilt."""

    @property
    def address(self) -> str | None:
        """The first address of the first interface that has one."""
        found = (each for end in self.interfaces.values() for each in end.addresses)
        return next((address.partition("/")[0] for address in found), None)


class Network(Document, _Exact):
    """Every node with its links and settings: the contents of `network.json`.

    The world builds the solver's network from one and reads another back at the end. The checker
    compares the two, and builds the second afresh to try the flows.
    """

    format: Literal[1] = 1
    nodes: Annotated[dict[_NodeName, Node], Field(min_length=1, max_length=_MOST_NODES)]

    @model_validator(mode="after")
    def _links_have_two_ends(self) -> Self:
        peers = self.wiring()
        for end, peer in peers.items():
            if peer == end or peers.get(peer) != end:
                raise ValueError(f"the peer of {end} is {peer[:80]!r}, which does not lead back")
        return self

    def wiring(self) -> dict[str, str]:
        """The peer of every interface."""
        return {
            f"{name}:{interface}": end.peer
            for name, node in self.nodes.items()
            for interface, end in node.interfaces.items()
        }


class Flow(_Exact):
    """TCP connections from one node to another, and whether they should get through."""

    client: _NodeName
    server: _NodeName
    port: int = Field(ge=1, le=65535)
    host: Annotated[str, _like(r"\w[\w.-]{0,252}", "a host name or an IPv4 address")] | None = None
    """What the client asks for, by default the server's address."""
    expect: Literal["open", "blocked"] = "open"

    def __str__(self) -> str:
        return f"{self.client} to {self.host or self.server}:{self.port}"
