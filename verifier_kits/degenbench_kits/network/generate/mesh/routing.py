"""The `network.conf` and `bird.conf` of each router, and the files of hosts and providers."""

from collections.abc import Collection, Iterable, Iterator
from ipaddress import ip_network

from degenbench_kits.network.generate.mesh.design import PUBLIC, VERSIONS, Design, Lan, Uplink
from degenbench_kits.network.shared.mesh import Files, MeshFault

Faults = Collection[MeshFault]

FORWARDING = ("net.ipv4.ip_forward = 1", "net.ipv6.conf.all.forwarding = 1")
_QUICK_TIMERS = ("hello 2;", "hello 2; dead 7;", "hello 2; dead count 4;", "hello 3; dead 9;")
_SLOW_TIMERS = ("hello 3; dead count 9;", "hello 3; dead count 10;")
_RETRIES = ("connect retry time 2;", "error wait time 1, 2;")


def block(head: str, lines: Iterable[str]) -> list[str]:
    """Lines in braces, as both BIRD and nftables take them."""
    return [f"{head} {{", *(f"\t{line}" if line else "" for line in lines), "}"]


def text(lines: Iterable[str]) -> str:
    """The contents of a file."""
    return "".join(f"{line}\n" for line in lines)


def network(design: Design, router: str, faults: Faults) -> Iterator[str]:
    """A router's addresses and devices."""
    yield f"address add {design.loopback(router)}/32 dev lo"
    for n, trunk in enumerate(design.costs):
        if router in trunk:
            side = trunk.index(router)
            address = f"172.{16 + design.block % 16}.0.{4 * n + 1 + side}/30"
            yield f"address add {address} dev {design.interface(router, trunk[1 - side])}"
    for uplink in design.uplinks:
        if uplink.edge == router:
            yield f"address add {uplink.pool}/32 dev lo"
            yield from _on_uplink(uplink, 1, "wan")
    for lan in design.lans.values():
        if lan.router == router:
            for subnet in map(ip_network, (*lan.subnets, lan.subnet6)):
                yield f"address add {subnet[1]}/{subnet.prefixlen} dev lan"
    if router == design.lans["servers"].router:
        yield f"address add {design.published}/32 dev lo"
    if router in design.segment:
        yield from _tunnel(design, router, faults)


def _on_uplink(uplink: Uplink, side: int, device: str) -> Iterator[str]:
    yield f"address add {uplink.ends(4)[side]}/30 dev {device}"
    yield f"address add {uplink.ends(6)[side]}/64 dev {device}"


def _tunnel(design: Design, router: str, faults: Faults) -> Iterator[str]:
    (peer,) = (each for each in design.segment if each != router)
    vni, port = design.tunnel
    if "unsaved_tunnel" in faults:
        # Both ends agree, and their firewalls do not.
        port = 4789 + 8472 - port
    ends = f"local {design.loopback(router)} remote {design.loopback(peer)}"
    yield f"link add vx0 type vxlan id {vni} {ends}{' dstport 4789' * (port == 4789)}"
    yield "link add br0 type bridge"
    yield from (f"link set {device} master br0 up" for device in ("vx0", "seg"))
    yield "link set br0 up"


def bird(design: Design, router: str, faults: Faults) -> Iterator[str]:
    """OSPF everywhere, and at an edge BGP, whose default route goes into OSPF while it is best."""
    uplink = next((each for each in design.uplinks if each.edge == router), None)
    yield from _preamble(design.loopback(router))
    for version in VERSIONS:
        export = "where source = RTS_BGP && net.len = 0" if uplink else "none"
        channel = f"ipv{version} {{ import all; export {export}; }};"
        area = block("area 0", _interfaces(design, router, version, faults))
        yield ""
        yield from block(
            f"protocol ospf v{version // 2} ospf{version}", ["ecmp yes;", channel, *area[:-1], "};"]
        )
    if uplink:
        for version in VERSIONS:
            yield from _edge(design, uplink, version, faults)


def _preamble(router_id: str, exported: str = "all") -> Iterator[str]:
    yield from (f"router id {router_id};", "", "protocol device { }")
    for version in VERSIONS:
        yield f"protocol kernel kernel{version} {{ ipv{version} {{ export {exported}; }}; }}"


def _interfaces(design: Design, router: str, version: int, faults: Faults) -> Iterator[str]:
    for trunk, cost in design.costs.items():
        if router in trunk:
            is_slow = (
                "slow_timer" in faults
                and not design.is_timer_bgp
                and (trunk, version) == (design.in_use[1], design.version_of("slow_timer"))
            )
            timers = design.draws(f"{trunk} {version}").choice(
                _SLOW_TIMERS if is_slow else _QUICK_TIMERS
            )
            name = design.interface(router, trunk[trunk[0] == router])
            yield f'interface "{name}" {{ type ptp; cost {cost}; {timers} retransmit 2; }};'
    stubs = ["lo"] * (version == 4) + ["lan"] * ("lan" in design.ports[router])
    yield from (f'interface "{name}" {{ stub yes; }};' for name in stubs)


def _edge(design: Design, uplink: Uplink, version: int, faults: Faults) -> Iterator[str]:
    own = [PUBLIC, design.private] if version == 4 else [design.site6]
    routes = [f"route {prefix} unreachable;" for prefix in own]
    if version == 4:
        cut_off = design.blackholes[: -1 if "unsaved_route" in faults else None]
        routes += [f"route {prefix} blackhole;" for prefix in sorted(cut_off)]
    exports = [f"if net != {own[0]} then reject;"]
    if uplink.index:
        community = design.communities["backup_preferred" in faults]
        exports += [
            f"bgp_community.add(({uplink.asn}, {community}));",
            *[f"bgp_path.prepend({design.asn});"] * 2,
        ]
    for head, lines in {
        f"protocol static static{version}": [f"ipv{version};", *routes],
        f"filter in{version}": [*_rejections(design, uplink, version, own, faults), "accept;"],
        f"filter out{version}": [*exports, "accept;"],
        f"protocol bgp uplink{version}": _session(design, uplink, version, faults),
    }.items():
        yield from ("", *block(head, lines))


def _rejections(
    design: Design, uplink: Uplink, version: int, own: list[str], faults: Faults
) -> Iterator[str]:
    draws = design.draws(f"imports {version}")
    martians = "127.0.0.0/8+, 169.254.0.0/16+, 224.0.0.0/3+" if version == 4 else "fc00::/7+"
    yield f"if net ~ [ {martians} ] then reject;"
    # Within brackets a prefix matches only itself, and without them all that it covers.
    right = ("{0}", "[ {0}+ ]", f"[ {{0}}{{{{{{1}},{32 if version == 4 else 128}}}}} ]")
    wrong = ("[ {0} ]", "[ {0}{{{1},{2}}} ]")
    is_hit = "own_prefix_accepted" in faults and version == design.version_of("own_prefix_accepted")
    form = draws.choice(wrong if is_hit else right)
    for prefix in own:
        pattern = form.format(prefix, prefix.partition("/")[2], 24 if version == 4 else 64)
        yield f"if net ~ {pattern} then reject;"


def _session(design: Design, uplink: Uplink, version: int, faults: Faults) -> list[str]:
    def is_hit(kind: MeshFault) -> bool:
        return kind in faults and not uplink.index and version == design.version_of(kind)

    hold = [f"hold time {design.draws('hold').choice((6, 9))};"]
    if is_hit("slow_timer") and design.is_timer_bgp:
        hold = ["keepalive time 3;"]
    # OSPF's is 150. The backup's own default route must lose to the primary's, and not the reverse.
    low, high = (design.draws("preference").choice(each) for each in ((90, 110), (160, 200)))
    preference = low if uplink.index else low + 30 if is_hit("no_failback") else high
    channel = f"preference {preference}; import filter in{version}; export filter out{version};"
    return [
        f"local {uplink.ends(version)[1]} as {design.asn};",
        f"neighbor {uplink.ends(version)[0]} as {uplink.asn};",
        *hold,
        f"connect delay time {16 if uplink.index else 1};",
        *_RETRIES,
        f"ipv{version} {{ {channel} }};",
    ]


def provider(design: Design, uplink: Uplink, *, has_strays: bool) -> Files:
    """It gives its customer a default route, and prefers the customer's routes to its peer's."""
    n, other = uplink.index, design.uplinks[1 - uplink.index]
    stems = {4: "198.51.100.25", 6: "2001:db8:ffff::"}
    addresses = [
        *_on_uplink(uplink, 0, "eth0"),
        f"address add {stems[4]}{n + 3}/30 dev eth1",
        f"address add {stems[6]}{n + 3}/64 dev eth1",
        *(f"address add {uplink.outside(version)} dev lo" for version in VERSIONS),
        f"route add local 198.{18 + n}.0.0/16 dev lo",
        f"route add local {uplink.outside_subnet6} dev lo",
    ]
    lines = [*_preamble(uplink.outside(4), "where source = RTS_BGP"), ""]
    rules = [
        f"if ({uplink.asn}, {community}) ~ bgp_community then bgp_local_pref = {preference};"
        for community, preference in sorted(zip(design.communities, (60, 140), strict=True))
    ]
    lines += block("filter customer", ["bgp_local_pref = 200;", *rules * n, "accept;"])
    for version in VERSIONS:
        own = ("0.0.0.0/0", f"198.{18 + n}.0.0/16", f"{uplink.ends(4)[0][:-1]}0/30")
        own = own if version == 4 else ("::/0", f"2001:db8:f{n}00::/48", "")
        routes = [f"route {prefix} unreachable;" for prefix in own if prefix]
        lines += ["", *block(f"protocol static own{version}", [f"ipv{version};", *routes])]
        if has_strays:
            routes = [f"route {prefix} unreachable;" for prefix in _strays(design, version)]
            lines += block(
                f"protocol static stray{version}", ["disabled;", f"ipv{version};", *routes]
            )
        to_customer = f'proto = "stray{version}" || ' * has_strays + "net.len = 0"
        to_peer = f'source = RTS_BGP || proto = "own{version}" && net.len > 0'
        customer = [
            f"neighbor {uplink.ends(version)[1]} as {design.asn};",
            "passive;",
            f"ipv{version} {{ import filter customer; export where {to_customer}; }};",
        ]
        peer = [
            f"neighbor {stems[version]}{4 - n} as {other.asn};",
            "connect delay time 1;" if n else "passive;",
            f"ipv{version} {{ import all; export where {to_peer}; }};",
        ]
        for name, session in (("customer", customer), ("peer", peer)):
            settings = [f"local as {uplink.asn};", *_RETRIES, *session]
            lines += ["", *block(f"protocol bgp {name}{version}", settings)]
    return Files(network=text(addresses), sysctl=text(FORWARDING), bird=text(lines))


def _strays(design: Design, version: int) -> list[str]:
    """The halves of each LAN."""
    lans = design.lans.values()
    subnets = [lan.subnets[0] if version == 4 else lan.subnet6 for lan in lans]
    return [str(half) for subnet in subnets for half in ip_network(subnet).subnets()]


def host(lan: Lan, more: Iterable[str] = ()) -> Files:
    """A LAN's host, with those of `more` addresses that belong on the LAN."""
    subnets = [ip_network(subnet) for subnet in (*lan.subnets, lan.subnet6)]
    lines = [
        f"address add {address}/{subnet.prefixlen} dev eth0"
        for address in dict.fromkeys([lan.address(4), lan.address(6), *more])
        for subnet in subnets
        if ip_network(address).network_address in subnet
    ]
    lines += [f"route add default via {subnet[1]}" for subnet in (subnets[0], subnets[-1])]
    return Files(network=text(lines))
