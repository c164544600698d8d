"""The configuration of the proxy and the application, and the mistakes in it."""

import re
from collections.abc import Iterable

from degenbench.kit import Stream
from degenbench_kits.service.files import SETTINGS, Fault, Setup, packaged

_PREFIXES = ("/daybook", "/journal", "/team/notes", "/apps/daybook", "/logbook", "/intranet/log")
_SOCKETS = ("daybook", "app", "web", "backend", "daybook-web")


def draw_setup(stream: Stream) -> Setup:
    """A sound configuration, and for each fault one of the ways to get it wrong."""
    prefix, old_prefix = stream.sample(_PREFIXES, 2)
    socket, old_socket = stream.sample(_SOCKETS, 2)
    sound = {
        "prefix": prefix,
        "location": prefix,
        "uri": "",
        "socket": socket,
        "upstream": socket,
        "password": stream.token(20),
        "uploads": "uploads",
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
    blanks = setup.sound | changes
    for fault in faults:
        blanks |= setup.mistakes.get(fault, {})
    templates = {path: packaged(path.replace("etc/", "templates/")) for path in SETTINGS}
    return {
        path: re.sub(r"@(\w+)@", lambda blank: blanks[blank[1]], template)
        for path, template in templates.items()
    }
