"""What the checker tries in each state of the network, and where each fault shows."""

from collections.abc import Iterable, Iterator
from ipaddress import ip_network
from itertools import product
from typing import Literal

from degenbench_kits.network.generate.mesh.design import (
    ANYWHERE,
    INTERNET,
    PUBLIC,
    VERSIONS,
    Access,
    Design,
    Trunk,
)
from degenbench_kits.network.shared.mesh import BACKUP_IN, BACKUP_OUT, MeshFault, Probe, Stage

OUTSIDE_PORT, CLOSED_PORT, SEGMENT_PORT = 443, 22, 3260
PROTOCOLS: tuple[Literal["tcp", "udp"], ...] = ("tcp", "udp")

_WHOLE, _STRAYS = "all links up", "stray routes announced"
_ON_BACKUP, _BACK = "primary uplink failed", "primary uplink repaired"
# Half of the connections take the bad path in one direction only.
_TRIES_OF_A_SPLIT = 30
# Drawn, so that files which were written for known probes do not pass. These lie above every
# service of a site, and above the ports from which the checker calls.
_UNLISTED_PORTS = 30_000, 65_535


class Plan:
    """Stages with their probes. Each fault's witnesses are tried whether it was drawn or not."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self._numbers: dict[Probe, int] = {}
        self.witnesses = dict(self._witnesses())

    @property
    def probes(self) -> tuple[Probe, ...]:
        """All that have been given a number."""
        return tuple(self._numbers)

    def number(self, probe: Probe) -> int:
        """A probe's place in `probes`."""
        return self._numbers.setdefault(probe, len(self._numbers))

    def telling(self, kinds: Iterable[MeshFault]) -> set[str]:
        """The stages without which nobody can say which of these faults remain."""
        names = {_WHOLE, *(stage for kind in kinds for stage, _ in self.witnesses[kind])}
        # An uplink takes longer to come back than a trunk, so its repair is the stage that follows.
        return names | {_BACK} if _ON_BACKUP in names else names

    def stages(self) -> Iterator[Stage]:
        """The whole policy is tried by each uplink, and a part of it in the other stages."""
        design = self.design
        usual, whole = list(self._usual()), list(self._whole_policy())
        primary, backup = (design.ends((each.edge, each.provider)) for each in design.uplinks)
        states: dict[str, tuple[str, ...]] = {
            _WHOLE: (),
            _STRAYS: (),
            _ON_BACKUP: primary,
            _BACK: (),
            **{_failed(trunk): design.ends(trunk) for trunk in design.costs},
            "backup uplink failed": backup,
        }
        for name, down in states.items():
            own = [
                probe
                for found in self.witnesses.values()
                for stage, probe in found
                if stage == name and isinstance(probe, Probe)
            ]
            probes = [*usual, *own, *(whole if name in (_WHOLE, _ON_BACKUP) else ())]
            yield Stage(
                name=name,
                check="service" if name in (_WHOLE, _STRAYS) else "failover",
                probes=tuple(dict.fromkeys(map(self.number, probes))),
                down=down,
                has_stray_routes=name == _STRAYS,
                spares_backup=down not in (primary, backup),
            )

    def _flow(self, line: Access, version: int, source: str = "", side: int = 0) -> Probe:
        """A flow that gets what the policy says. `side` is the provider of an outside end."""
        design = self.design
        uplink = design.uplinks[side]
        (client, own), (server, arrival) = (
            (lan.host, lan.address(version))
            if (lan := design.lans.get(zone))
            else (uplink.provider, uplink.outside(version))
            for zone in (line.source, line.target)
        )
        is_published = line[1:] == design.access[0][1:]
        return Probe(
            client=client,
            source=source or own,
            server=server,
            target=design.published if is_published and version == 4 else arrival,
            arrival=arrival,
            protocol=line.protocol,
            port=line.port,
            is_open=is_published or line in design.access or line.target == INTERNET,
            keeps_source=line.source != line.target and (line.target != INTERNET or version == 6),
        )

    def _web(self, zone: str, version: int, source: str = "", side: int = 0) -> Probe:
        return self._flow(self.design.access[0]._replace(source=zone), version, source, side)

    def _out(self, zone: str, protocol: Literal["tcp", "udp"], version: int, at: str = "") -> Probe:
        return self._flow(Access(zone, INTERNET, protocol, OUTSIDE_PORT), version, at)

    def _usual(self) -> Iterator[Probe]:
        """Every pair of routers that has anything to say, in both versions."""
        design = self.design
        for version in VERSIONS:
            yield self._web(INTERNET, version, side=1)
            for zone in design.lans:
                yield self._out(zone, "tcp", version)
                if zone != "servers":
                    yield self._web(zone, version)
            for line in design.access[4::2]:
                yield self._flow(line, version)
            yield self._flow(Access("guests", "office", "tcp", CLOSED_PORT), version)
        yield from self._across_the_segment()

    def _whole_policy(self) -> Iterator[Probe]:
        design = self.design
        services = [line[1:] for line in design.access]
        services += [(zone, "tcp", CLOSED_PORT) for zone in design.lans]
        services += [(z, p, self._unlisted_port(z, p)) for z, p in product(design.lans, PROTOCOLS)]
        for version, zone, service in product(VERSIONS, [*design.lans, INTERNET], services):
            line = Access(zone, *service)
            # From outside, no private address can be reached at all.
            if zone != line.target and (zone != INTERNET or version == 6):
                yield self._flow(line, version)
        for zone, lan in design.lans.items():
            yield from (self._out(zone, "udp", version) for version in VERSIONS)
            yield self._out(zone, "tcp", 4, lan.last_address)
        yield self._web(INTERNET, 4)
        for line in design.access:
            if line.source != ANYWHERE:
                yield self._flow(line, 4, design.lans[line.source].last_address)
        yield from self._forged(4, [zone for zone in design.lans if zone != "office"])
        yield from self._forged(6, [INTERNET])
        yield from self._blackholes(design.blackholes)
        yield from self._elsewhere()
        yield from self._exceptions()

    def _across_the_segment(self) -> Iterator[Probe]:
        design = self.design
        one, other = design.segment
        for (near, far), protocol in zip(((one, other), (other, one)), PROTOCOLS, strict=True):
            yield Probe(
                client=design.segment[near],
                source=design.segment_address(near),
                server=design.segment[far],
                target=design.segment_address(far),
                arrival=design.segment_address(far),
                protocol=protocol,
                port=SEGMENT_PORT,
                is_open=True,
                keeps_source=True,
            )

    def _into_the_segment(self) -> Iterator[Probe]:
        design = self.design
        for router, lan in product(design.segment, design.lans.values()):
            (peer,) = (design.loopback(each) for each in design.segment if each != router)
            for source in (lan.address(4), peer):
                yield Probe(
                    client=lan.host,
                    source=source,
                    server=design.segment[router],
                    target=design.loopback(router),
                    arrival=design.segment_address(router),
                    protocol="udp",
                    port=SEGMENT_PORT,
                    is_open=False,
                    wrapped_for=router,
                )

    def _out_of_the_segment(self) -> Iterator[Probe]:
        for probe in self._forged(4, ["guests"]):
            for host in self.design.segment.values():
                yield probe.model_copy(update={"client": host})

    def _forged(self, version: int, zones: Iterable[str]) -> Iterator[Probe]:
        line, office = self.design.access[2], self.design.lans["office"]
        for zone in zones:
            if zone != line.target:
                yield self._flow(line._replace(source=zone), version, office.address(version, 1))

    def _to_the_tunnels_port(self) -> Iterator[Probe]:
        target, port = self.design.untracking.name, self.design.tunnel[1]
        for zone, version in product(self.design.lans, VERSIONS):
            if zone != target:
                yield self._flow(Access(zone, target, "udp", port), version)

    def _blackholes(self, prefixes: list[str]) -> Iterator[Probe]:
        for prefix, protocol in product(prefixes, PROTOCOLS):
            yield self._out_to(prefix, protocol).model_copy(update={"is_open": False})

    def _elsewhere(self) -> Iterator[Probe]:
        """The rest of the internet, down to the neighbours of what is cut off."""
        design, draws = self.design, self.design.draws("elsewhere")
        cut_off = [ip_network(prefix) for prefix in design.blackholes]
        beside = [half for each in cut_off for half in each.supernet().subnets()]
        others = [f"198.18.{n}.0/24" for n in draws.sample(range(1, 255), 4)]
        for prefix in (*map(str, beside), *others):
            if prefix not in design.blackholes:
                yield self._out_to(prefix, draws.choice(PROTOCOLS))
        yield self._out_to(design.uplinks[0].outside_subnet6, "tcp")

    def _out_to(self, prefix: str, protocol: Literal["tcp", "udp"]) -> Probe:
        subnet, draws = ip_network(prefix), self.design.draws(f"{protocol} to {prefix}")
        zone, port = draws.choice(list(self.design.lans)), self._unlisted_port(prefix, protocol)
        address = str(subnet[draws.between(1, 254)])
        flow = self._flow(Access(zone, INTERNET, protocol, port), subnet.version)
        return flow.model_copy(update={"target": address, "arrival": address})

    def _unlisted_port(self, target: str, protocol: str) -> int:
        return self.design.draws(f"{protocol} port of {target}").between(*_UNLISTED_PORTS)

    def _exceptions(self) -> Iterator[Probe]:
        for zone in ("office", "guests"):
            *in_force, lifted = self.design.exceptions(zone)
            line = self.design.access[1]._replace(source=zone)
            yield self._flow(line, 4, lifted)
            for address in in_force:
                yield self._flow(line, 4, address).model_copy(update={"is_open": zone == "guests"})

    def _witnesses(self) -> Iterator[tuple[MeshFault, list[tuple[str, Probe | str]]]]:
        """The last of each fault's is in the stage where the fault shows."""
        design = self.design
        lans, split, (zone, trunk) = design.lans, design.split, design.in_use

        def out(kind: MeshFault) -> Probe:
            return self._out("office", "tcp", design.version_of(kind))

        slow = _failed(trunk), self._web(zone, design.version_of("slow_timer"))
        yield "slow_timer", [(_ON_BACKUP, out("slow_timer")) if design.is_timer_bgp else slow]
        # Traffic that never left the primary uplink has not come back to it.
        back = out("no_failback")
        yield "no_failback", [(_ON_BACKUP, back), (_BACK, back), (_BACK, BACKUP_OUT)]
        yield "backup_preferred", [(_WHOLE, self._web(INTERNET, 4, side=1)), (_WHOLE, BACKUP_IN)]
        yield "own_prefix_accepted", [(_STRAYS, out("own_prefix_accepted"))]
        shared = (
            self._out(split.source, "tcp", 4)
            if split.target == INTERNET
            else self._web(split.source, 4)
        ).model_copy(update={"times": _TRIES_OF_A_SPLIT})
        yield "transit_state", [(_failed(split.down) if split.down else _WHOLE, shared)]
        yield "lost_too_big", [(_ON_BACKUP, self._out(each, "udp", 6)) for each in lans]
        upper = self._out(design.widened, "tcp", 4, lans[design.widened].last_address)
        yield "widened_lan", [(_ON_BACKUP, upper)]
        lines = [line._replace(source="guests") for line in design.access if line[0] == "office"]
        published = {"target": design.published}
        shown: dict[MeshFault, Iterable[Probe]] = {
            "reassigned_subnet": [self._flow(n, 4, lans["guests"].last_address) for n in lines],
            "forged_source": self._forged(6, [each for each in lans if each != "office"]),
            "loose_filter": self._forged(4, [design.zone_of("loose_filter").name]),
            "untracked_accepted": self._to_the_tunnels_port(),
            "translation_accepted": [
                self._flow(Access(INTERNET, "servers", "tcp", port), 4).model_copy(update=published)
                for port in (CLOSED_PORT, design.access[1].port, self._unlisted_port(PUBLIC, "tcp"))
            ],
            # Nothing gets into a tunnel that is broken.
            "open_tunnel": [*self._across_the_segment(), *self._into_the_segment()],
            "routed_segment": self._out_of_the_segment(),
            "no_hairpin": [self._web("servers", 4, lans["servers"].address(4, 1))],
            "unsaved_element": self._exceptions(),
            "unsaved_route": self._blackholes(design.blackholes[-1:]),
            "unsaved_tunnel": self._across_the_segment(),
        }
        for kind, found in shown.items():
            yield kind, [(_WHOLE, each) for each in found]


def _failed(trunk: Trunk) -> str:
    return f"link {trunk[0]}-{trunk[1]} failed"
