"""The articles of a search as they arrive, and their places in the groups."""

import hashlib
from base64 import b64encode
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from email.utils import formatdate
from pathlib import Path
from typing import NamedTuple

from degenbench.kit import Stream, write_json
from degenbench_kits.nntp.generate.articles import stuffed
from degenbench_kits.nntp.shared import files, netnews, search
from degenbench_kits.nntp.shared.netnews import Account, Network

CANCELS = "control.cancel"

_SITES = ("auk", "brant", "crake", "dunlin", "eider", "fulmar", "grebe", "knot", "merlin", "pipit")
_BINARIES = ("misc", "dump", "backup", "data", "bulk", "test", "boxes", "warehouse")
_TALK = ("alt.weather.stations", "sci.geo.field-stations", "alt.binaries.station-data.d")
_SUBJECTS = (
    '[{file}/{files}] - "{name}" yEnc ({number}/{total}) {size}',
    '"{name}" yEnc ({number}/{total})',
    '[{file}/{files}] "{name}.bin" yEnc ({number}/{total})',
    "{name}.dat yEnc ({number}/{total}) {size}",
)


class Sender(NamedTuple):
    """Who really posts an article, and under which account."""

    account: Account
    source: str = ""
    """The address that slips it in, claiming to be the account's site."""
    injector: str = ""
    """The site at which it enters, if that is not the account's."""
    poses_as: str = ""
    """The site in its Message-ID, if that is not the account's."""


@dataclass(frozen=True)
class Arrival:
    """One article."""

    message_id: str
    group: str
    arrived: int
    head: bytes
    text: bytes
    lacking_on: tuple[str, ...]


class Feed:
    """Draws the sites and groups, and collects what is posted to them."""

    def __init__(self, binary_groups: int, flood: int, stream: Stream) -> None:
        sites = stream.shuffled(_SITES)
        self.network = Network(
            secret=stream.token(32),
            start=files.POSTED + stream.between(0, 300) * 86_400,
            providers=tuple(f"news.{site}.invalid" for site in sites[:4]),
            hubs=tuple(f"feed.{site}.invalid" for site in sites[4:8]),
            misnamed_hub=f"feed.{sites[8]}.invalid",
            misnamed_address=f"198.51.100.{stream.between(2, 120)}",
            subject=stream.choice(_SUBJECTS),
        )
        self.talk = stream.choice(_TALK)
        self.binaries = [f"alt.binaries.{n}" for n in stream.sample(_BINARIES, binary_groups)]
        self.flood = flood // binary_groups
        """The flood articles in each binary group."""
        self.arrivals: list[Arrival] = []
        self._stream = stream

    def post(
        self,
        sender: Sender,
        group: str,
        arrived: int,
        fields: Mapping[str, str],
        lines: list[bytes],
        *,
        lacking_on: Sequence[str] = (),
        misnamed: bool = False,
        is_locked: bool = False,
    ) -> Arrival:
        """Add an article. `fields` has From and Subject, and may replace other headers."""
        site = sender.injector or sender.account.site
        domain = sender.poses_as or sender.account.site
        message_id = f"<{self._stream.token(netnews.ID_DIGITS)}@{domain}>"
        usual = {
            "Path": self.network.path(site, self._stream, source=sender.source, misnamed=misnamed),
            "From": "",
            "Newsgroups": group,
            "Subject": "",
            "Date": formatdate(arrived, usegmt=True),
            "Message-ID": message_id,
        }
        if is_locked:
            usual["Cancel-Lock"] = _sha256(self.key(message_id).removeprefix("sha256:"))
        head = netnews.head({**usual, **fields}, sender.account, arrived)
        text = head + b"\r\n" + stuffed(lines)
        self.arrivals.append(Arrival(message_id, group, arrived, head, text, tuple(lacking_on)))
        return self.arrivals[-1]

    def key(self, message_id: str) -> str:
        """The Cancel-Key that opens an article's lock (RFC 8315)."""
        return _sha256(self.network.secret + message_id)

    def write(self, root: Path) -> None:
        """Write the store and the groups, each numbered in the order of arrival."""
        described = {self.talk: "Weather stations and their data", CANCELS: "Cancel messages"}
        described |= dict.fromkeys(self.binaries, "Binaries")
        groups = []
        with (root / files.ARTICLES).open("wb") as store:
            for name, description in sorted(described.items()):
                flood = self.flood if name in self.binaries else 0
                first = self._stream.between(1000, 9000) * (1000 if flood else 1)
                own = sorted((a for a in self.arrivals if a.group == name), key=lambda a: a.arrived)
                planted = tuple(
                    search.Planted(
                        message_id=article.message_id,
                        offset=store.tell(),
                        head_size=len(article.head),
                        size=store.write(article.text),
                        number=first + before + self._flood_until(article.arrived, flood),
                        lacking_on=article.lacking_on,
                    )
                    for before, article in enumerate(own)
                )
                groups.append(
                    search.StoredGroup(
                        name=name,
                        description=description,
                        first=first,
                        flood=flood,
                        planted=planted,
                    )
                )
        write_json(root / search.GROUPS, search.Groups(network=self.network, groups=tuple(groups)))

    def _flood_until(self, time: int, flood: int) -> int:
        return bisect_right(
            range(flood), time, key=lambda index: netnews.flood_time(self.network, index, flood)
        )


def _sha256(text: str) -> str:
    return f"sha256:{b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
