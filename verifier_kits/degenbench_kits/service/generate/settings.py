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
    Wiki,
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


_WIKI_PREFIXES = ("/w", "/handbook", "/kb", "/manuals")
_WIKI_LOCATION = """
        location ~ ^{prefix}/(index|api|load)\\.php$ {{
            include /etc/nginx/fastcgi_params;
            fastcgi_param SCRIPT_FILENAME /usr/share/mediawiki/$1.php;
            fastcgi_pass unix:run/wiki.sock;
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


def draw_wiki(stream: Stream) -> tuple[str, Role]:
    """Its prefix, and its role in the database."""
    role = Role(name="wiki", password=stream.token(20), gets_in=True)
    return stream.choice(_WIKI_PREFIXES), role


def second_edition(setup: Setup, wiki_prefix: str | None) -> Setup:
    """With Daybook's further routes, and with the way to a wiki if there is one."""
    location = _WIKI_LOCATION.format(prefix=wiki_prefix) if wiki_prefix else ""
    changes = {"edition": "\nedition = 2", "customs": setup.sound["customs"] + location}
    return setup.model_copy(update={"sound": setup.sound | changes})


def render_wiki(wiki: Wiki) -> str:
    """The text of the wiki's settings."""
    return f"prefix = {wiki.prefix}\nuser = {wiki.role.name}\npassword = {wiki.role.password}\n"


def render(setup: Setup, faults: Iterable[Fault] = (), **changes: str) -> dict[str, str]:
    """The text of each file, by its path in the service's folder."""
    blanks = {"pepper": "", "customs": "", "edition": ""} | setup.sound | changes
    for fault in faults:
        blanks |= setup.mistakes.get(fault, {})
    templates = {path: packaged(path.replace("etc/", "generate/")) for path in SETTINGS}
    return {
        path: re.sub(r"@(\w+)@", lambda blank: blanks[blank[1]], template)
        for path, template in templates.items()
    }
