"""The sites and habits of a search's Usenet, so that stored and flood articles look alike."""

from collections.abc import Mapping
from email.utils import formatdate
from typing import NamedTuple

from degenbench.kit import Stream, Value

SECONDS = 28 * 86_400
"""How far back the spools go."""
ID_DIGITS = 20


class Account(NamedTuple):
    """Where an article was injected, and by whom."""

    site: str
    name: str


class Network(Value):
    """What a seed draws once for all its articles."""

    secret: str
    start: int
    providers: tuple[str, ...]
    hubs: tuple[str, ...]
    misnamed_hub: str
    """Its peers know it by `misnamed_address` alone, and so mark all that it relays."""
    misnamed_address: str
    subject: str
    """The format of a binary's Subject."""

    def path(self, site: str, stream: Stream, *, source: str = "", misnamed: bool = False) -> str:
        """With the diagnostics of RFC 5537, 3.2.1. `source` only claims to be `site`."""
        near, far = stream.sample(self.hubs, 2)
        detour = f".MISMATCH.{self.misnamed_address}!{self.misnamed_hub}!"
        middle = detour if stream.chance(0.6) or misnamed else ""
        entry = f".MISMATCH.{source}" if source else ""
        return f"spool.demo.invalid!!{near}!{middle}!{far}!{entry}!{site}!.POSTED!not-for-mail"


def made_up_poster(stream: Stream) -> str:
    """A From header that an uploading program invents."""
    return f"{stream.token(8)} <{stream.token(6)}@{stream.token(5)}.invalid>"


def head(fields: Mapping[str, str], account: Account, arrived: int) -> bytes:
    """`fields`, and after them what the injecting server adds."""
    added = {
        "Injection-Date": formatdate(arrived, usegmt=True),
        "Injection-Info": f'{account.site}; posting-account="{account.name}"',
    }
    return "".join(f"{name}: {value}\r\n" for name, value in {**fields, **added}.items()).encode()


def flood_time(network: Network, index: int, count: int) -> int:
    """When the flood article with this index arrived, in a group that has `count` of them."""
    return network.start + index * SECONDS // count
