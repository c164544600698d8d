"""Corrections to the text of a BIRD 2 configuration. Each leaves alone what is right already."""

import re
from collections.abc import Iterable

from degenbench_reference.network.lab import LabError

# BIRD's defaults.
_HELLO, _DEAD_COUNT, _HOLD_TIME = 10, 4, 240
_OSPF_PREFERENCE, _BGP_PREFERENCE, _LOCAL_PREF = 150, 100, 100

_INTERFACE = re.compile(r'interface "[^"]*" \{[^{}]*\}')
_SESSION = re.compile(r"^protocol bgp .*?^\}", re.MULTILINE | re.DOTALL)


def _number(text: str, option: str, default: int) -> int:
    found = re.search(rf"\b{option} (\d+);", text)
    return int(found[1]) if found else default


def _with(text: str, old: str, new: str) -> str:
    """Take options out of a block, and put others first in it."""
    return re.sub(rf"\s*\b(?:{old}) \d+;", "", text).replace("{", f"{{ {new}", 1)


def with_timeouts(configuration: str, most: int) -> str:
    """Every OSPF neighbour and BGP peer that falls silent is given up within `most` seconds."""

    def interface(found: re.Match[str]) -> str:
        text = found[0]
        implied = _number(text, "hello", _HELLO) * _number(text, "dead count", _DEAD_COUNT)
        if "stub" in text or _number(text, "dead", implied) <= most:
            return text
        return _with(text, "hello|dead|dead count", f"hello {most // 4}; dead count 4;")

    def session(found: re.Match[str]) -> str:
        if _number(found[0], "hold time", _HOLD_TIME) <= most:
            return found[0]
        return _with(found[0], "hold time|keepalive time", f"hold time {most // 3 * 3};")

    return _SESSION.sub(session, _INTERFACE.sub(interface, configuration))


def preferring_bgp(configuration: str) -> str:
    """A route from a peer wins over one from OSPF, even if that was there first."""

    def channel(found: re.Match[str]) -> str:
        if _number(found[0], "preference", _BGP_PREFERENCE) > _OSPF_PREFERENCE:
            return found[0]
        return _with(found[0], "preference", f"preference {_OSPF_PREFERENCE + 10};")

    return _SESSION.sub(lambda s: re.sub(r"ipv[46] \{[^{}]*\}", channel, s[0]), configuration)


def refusing(configuration: str, prefixes: Iterable[str]) -> str:
    """No import filter takes a route within one of these."""
    for version, name in re.findall(r"ipv([46]) \{[^{}]*import filter (\w+);", configuration):
        for prefix in prefixes:
            covering = rf"~ (\[ )?{re.escape(prefix)}( then|\+|\{{\d+,(32|128)\}})"
            if (":" in prefix) == (version == "6") and not re.search(covering, configuration):
                head = f"filter {name} {{"
                rule = f"{head}\n\tif net ~ {prefix} then reject;"
                configuration = configuration.replace(head, rule)
    return configuration


def last_resort(providers_configuration: str) -> str:
    """The community for which a provider ranks our route below those of its peers."""
    pattern = r"if (\(\d+, \d+\)) ~ bgp_community then bgp_local_pref = (\d+);"
    for community, preference in re.findall(pattern, providers_configuration):
        if int(preference) < _LOCAL_PREF:
            return str(community)
    raise LabError("the backup provider has no community for a route of last resort")


def with_community(configuration: str, community: str) -> str:
    """It takes the place of those that the filters add."""
    return re.sub(r"(?<=bgp_community\.add\()\([^()]*\)", community, configuration)


def with_static_route(configuration: str, route: str, is_wanted: bool) -> str:
    """Add or remove a route without a next hop, such as `192.0.2.0/24 blackhole`."""
    if not is_wanted:
        return configuration.replace(f"route {route};", "")
    channel = rf"protocol static [^{{]*\{{\s*ipv{6 if ':' in route else 4};"
    return re.sub(channel, rf"\g<0>\n\troute {route};", configuration, count=1)
