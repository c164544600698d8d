"""The configuration of the proxy and the application, and the mistakes in it."""

import re
from collections.abc import Iterable

from degenbench.kit import Stream
from degenbench_kits.service.shared.files import (
    SETTINGS,
    Customizations,
    Fault,
    Role,
    Setup,
    packaged,
)

_PREFIXES = ("/daybook", "/journal", "/team/notes", "/apps/daybook", "/logbook", "/intranet/log")
_SOCKETS = ("daybook", "app", "web", "backend", "daybook-web")
_FOLDERS = ("uploads", "uploads/store", "uploads/daybook", "uploads/files")
_FORMER_PREFIXES = ("/diary", "/notebook", "/old/notes", "/wiki/log")
_HEADERS = (
    ("Content-Security-Policy", "frame-ancestors https://{}.example.invalid"),
    ("Access-Control-Allow-Origin", "https://{}.example.invalid"),
    ("X-Served-By", "web-{}"),
)
_TUNING = ("default_statistics_target", "join_collapse_limit", "from_collapse_limit")
_ROLES = ("analyst", "audit", "billing", "exporter", "monitor", "reports", "search")
_CUSTOMS = """\
        add_header {name} "{value}";

        location {moved}/ {{
            return 301 {prefix}/;
        }}
"""


def draw_customizations(stream: Stream) -> Customizations:
    """Something in the proxy's file and in each of the database's that no template has."""
    name, value = stream.choice(_HEADERS)
    admitted, barred = stream.sample(_ROLES, 2)
    return Customizations(
        header=(name, value.format(stream.token(6))),
        moved=stream.choice(_FORMER_PREFIXES),
        tuning={stream.choice(_TUNING): str(stream.between(10, 60))},
        roles=(
            Role(name=admitted, password=stream.token(20), gets_in=True),
            Role(name=barred, password=stream.token(20), gets_in=False),
        ),
    )


def draw_setup(stream: Stream, customs: Customizations) -> Setup:
    """A sound configuration, and for each fault one of the ways to get it wrong."""
    prefix, old_prefix = stream.sample(_PREFIXES, 2)
    socket, old_socket = stream.sample(_SOCKETS, 2)
    name, value = customs.header
    sound = {
        "prefix": prefix,
        "location": prefix,
        "uri": "",
        "socket": socket,
        "upstream": socket,
        "password": stream.token(20),
        "pepper": stream.token(16),
        "customs": _CUSTOMS.format(name=name, value=value, moved=customs.moved, prefix=prefix),
        "uploads": stream.choice(_FOLDERS),
        "body_limit": stream.choice(("1m", "2m", "10m")),
    }
    ways: dict[Fault, list[dict[str, str]]] = {
        "upstream": [{"upstream": old_socket}],
        "prefix": [{"uri": "/"}, {"location": old_prefix}, {"prefix": old_prefix}],
        "uploads_volume": [{"uploads": "run/uploads"}],
        "body_limit": [{"body_limit": size} for size in ("8k", "64k", "512k")],
    }
    return Setup(sound=sound, mistakes={fault: stream.choice(each) for fault, each in ways.items()})


def render(setup: Setup, faults: Iterable[Fault] = (), **changes: str) -> dict[str, str]:
    """The text of each file, by its path in the service's folder."""
    blanks = {"pepper": "", "customs": ""} | setup.sound | changes
    for fault in faults:
        blanks |= setup.mistakes.get(fault, {})
    templates = {path: packaged(path.replace("etc/", "generate/")) for path in SETTINGS}
    return {
        path: re.sub(r"@(\w+)@", lambda blank: blanks[blank[1]], template)
        for path, template in templates.items()
    }
