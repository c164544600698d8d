"""The test of the earlier version by which a maintainer script decides whether to act."""

from degenbench.formats import DebianPackage, DebianRelation
from degenbench.kit import Stream
from degenbench_kits.packages.generate.upgrade.server import AGES, OLDER, Server
from degenbench_kits.packages.shared.upgrade import NATIVE

_OPERATORS = {"lt-nl": "<<", "le-nl": "<="}
_ACTIONS = {"preinst": "upgrade", "postinst": "configure"}


def draw_guard(server: Server, name: str, since: int, below: int, stream: Stream) -> str:
    """Meant for upgrades from before the age `since`, and true of those from before `below`.

    Right and wrong guards come from the same ways to spell a version.
    """
    first, previous = (_spellings(server.version(name, age)) for age in (since, since - 1))
    guards = {("lt-nl", each + tilde) for each in first for tilde in ("", "~")}
    guards |= {("le-nl", each) for each in first | previous}
    builds = {
        age: DebianPackage(name, server.version(name, age), NATIVE, (), (), ())
        for age in (OLDER, *AGES)
    }
    fitting = [
        f"{operator} {version}"
        for operator, version in sorted(guards)
        if all(
            build.meets(DebianRelation(name, _OPERATORS[operator], version)) == (age < below)
            for age, build in builds.items()
        )
    ]
    return stream.choice(fitting)


def guarded(script: str, guard: str, body: str, condition: str = "") -> str:
    """A step of a `preinst` or `postinst`, for an upgrade that passes the guard."""
    test = f'[ "$1" = {_ACTIONS[script]} ] && dpkg --compare-versions "$2" {guard}'
    return f"if {test}{condition}; then\n{body}fi\n"


def _spellings(version: str) -> set[str]:
    upstream = version.rpartition("-")[0]
    return {version, version.rpartition(":")[2], upstream, upstream.partition("~")[0]}
