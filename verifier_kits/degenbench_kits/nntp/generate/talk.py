"""The people of a search, and their articles of text."""

import tomllib
from collections.abc import Mapping, Sequence
from importlib import resources
from itertools import cycle

from degenbench.kit import Stream
from degenbench_kits.nntp.generate.feed import CANCELS, Arrival, Feed, Sender
from degenbench_kits.nntp.shared.netnews import SECONDS, Account
from degenbench_kits.nntp.shared.search import Forgery

_KEEPERS = ("Station uplink <uplink@demo.invalid>", "Archive desk <archive@demo.invalid>")
_READERS = ("gauge", "vane", "isobar", "dewpoint", "okta", "graupel", "virga")
_HOUR = 3600
_STRANGERS_CANCELS = 8


class Talk:
    """The keeper, the forger who uses the keeper's name, and the readers."""

    def __init__(
        self, feed: Feed, forgeries: Sequence[Forgery], moves_at: int | None, stream: Stream
    ) -> None:
        self._feed, self._stream, self._moves_at = feed, stream, moves_at
        self._texts = tomllib.loads(resources.files(__package__).joinpath("talk.toml").read_text())
        self._kinds = stream.shuffled(forgeries)
        self._turns = {what: cycle(self._kinds) for what in ("notice", "cancel", "twin")}
        self._name = stream.choice(_KEEPERS)
        sites = stream.sample(feed.network.providers, 2)
        self._old, self._new = (Account(site, stream.token(12)) for site in sites)
        self._forgers = Account(sites[moves_at is not None], stream.token(12))
        self._source = f"198.51.100.{stream.between(121, 250)}"
        self._readers = {
            f"{name} <{name}@readers.invalid>": Sender(self._stranger()) for name in _READERS
        }

    def has_moved(self, time: int) -> bool:
        """Whether the keeper posts from the new account by then."""
        return self._moves_at is not None and time > self._moves_at

    def next_forgery(self, what: str, time: int) -> Forgery:
        """The kinds that are possible by then take turns among notices, cancels or twins."""
        return next(k for k in self._turns[what] if k != "old_account" or self.has_moved(time))

    def sender(self, time: int, forgery: Forgery | None = None) -> Sender:
        """The keeper, or the forger posing as the keeper."""
        if forgery == "account":
            return Sender(self._forgers)
        if forgery == "old_account":
            return Sender(self._old)
        return Sender(
            self._new if self.has_moved(time) else self._old, self._source * bool(forgery)
        )

    def words(self, kind: str, **blanks: object) -> str:
        """One of the wordings in `talk.toml`."""
        return str(self._stream.choice(self._texts[kind])).format(**blanks)

    def as_keeper(
        self,
        time: int,
        fields: Mapping[str, str],
        text: str,
        forgery: Forgery | None = None,
        *,
        group: str | None = None,
        lacking_on: Sequence[str] = (),
        misnamed: bool = False,
    ) -> Arrival:
        """Post under the keeper's name."""
        return self._feed.post(
            self.sender(time, forgery),
            group or self._feed.talk,
            time,
            {"From": self._name, **fields},
            text.encode().splitlines(),
            lacking_on=lacking_on,
            misnamed=misnamed,
        )

    def cancel(self, target: Arrival, is_forged: bool, lacking_on: Sequence[str]) -> None:
        """Withdraw an article under the keeper's name. The spools keep both."""
        time = target.arrived + self._stream.between(2 * _HOUR, 20 * _HOUR)
        fields = _cancelling(target.message_id, target.group)
        forgery = self.next_forgery("cancel", time) if is_forged else None
        text = self.words("cancel")
        self.as_keeper(time, fields, text, forgery, group=CANCELS, lacking_on=lacking_on)

    def reply(self, to: Arrival, subject: str, thread: Sequence[str]) -> None:
        """A reader follows up in the discussion group."""
        fields = {"Subject": f"Re: {subject}", "References": " ".join([*thread, to.message_id])}
        self._as_reader(to.arrived + self._stream.between(600, 9 * _HOUR), fields, "reply")

    def set_the_scene(self, volumes: int) -> str:
        """Post all but the notices. Returns the Message-ID of the keeper's introduction."""
        start, stream = self._feed.network.start, self._stream
        # It came through the misnamed hub, which shows that this hub's mark is harmless.
        introduction = self.as_keeper(
            start + _HOUR,
            {"Subject": "The station archive"},
            self.words("introduction", count=volumes),
            misnamed=True,
        )
        # What the keeper disowns shows how forgeries look. Of the old account, the move tells.
        for day, kind in enumerate(sorted(set(self._kinds) - {"old_account"})):
            time = start + (3 + 24 * day) * _HOUR
            rumour = self.as_keeper(time, {"Subject": "Plans"}, self.words("rumour"), kind)
            denial = self.words("denial", article=rumour.message_id)
            fields = {"Subject": "Re: Plans", "References": rumour.message_id}
            self.as_keeper(time + 5 * _HOUR, fields, denial)
        if self._moves_at is not None:
            later = self._moves_at + stream.between(2, 40) * _HOUR
            moves = (self._moves_at, self._new, None), (later, self._forgers, self._kinds[0])
            for time, (site, account), forgery in moves:
                text = self.words("move", site=site, account=account)
                self.as_keeper(time, {"Subject": "New server"}, text, forgery)
        for topic in self._texts["chatter"]:
            subject, text = topic.split("\n")
            poster, sender = stream.choice(list(self._readers.items()))
            fields = {"From": poster, "Subject": subject}
            time = start + stream.between(0, SECONDS)
            self._feed.post(sender, self._feed.talk, time, fields, [text.encode()])
        for _ in range(_STRANGERS_CANCELS):
            fields = _cancelling(f"<{stream.token(20)}@{self._stranger().site}>", self._feed.talk)
            self._as_reader(start + stream.between(0, SECONDS), fields, "cancel", CANCELS)
        return introduction.message_id

    def _as_reader(self, time: int, fields: dict[str, str], kind: str, group: str = "") -> None:
        poster, sender = self._stream.choice(list(self._readers.items()))
        lines = [self.words(kind).encode()]
        self._feed.post(sender, group or self._feed.talk, time, {"From": poster, **fields}, lines)

    def _stranger(self) -> Account:
        return Account(self._stream.choice(self._feed.network.providers), self._stream.token(12))


def _cancelling(message_id: str, group: str) -> dict[str, str]:
    command = f"cancel {message_id}"
    return {"Newsgroups": group, "Subject": f"cmsg {command}", "Control": command}
