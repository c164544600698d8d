"""The people of a search, and their articles of text."""

import tomllib
from collections.abc import Mapping, Sequence
from importlib import resources
from itertools import cycle

from degenbench.kit import Stream
from degenbench_kits.nntp.generate.feed import CANCELS, Arrival, Feed, Sender
from degenbench_kits.nntp.shared.files import PRIMARY, SPOOL_NAMES
from degenbench_kits.nntp.shared.netnews import SECONDS, Account
from degenbench_kits.nntp.shared.search import Forgery, Withdrawal
from degenbench_kits.nntp.variant import NntpVariant

_KEEPERS = ("Station uplink <uplink@demo.invalid>", "Archive desk <archive@demo.invalid>")
_READERS = ("gauge", "vane", "isobar", "dewpoint", "okta", "graupel", "virga")
_HOUR = 3600
_STRANGERS_CANCELS = 8


class Talk:
    """The keeper, the forger who uses the keeper's name, and the readers."""

    def __init__(
        self, feed: Feed, variant: NntpVariant, moves_at: int | None, stream: Stream
    ) -> None:
        self._feed, self._stream, self._moves_at = feed, stream, moves_at
        self._texts = tomllib.loads(resources.files(__package__).joinpath("talk.toml").read_text())
        self._kinds = stream.shuffled(variant.forgeries)
        self._withdrawals = cycle(stream.shuffled(variant.withdrawals))
        self._holds_up_cancels = bool(variant.unpropagated[1])
        self._lagging = stream.choice(SPOOL_NAMES[:2])
        self.stray_is_answered = cycle(stream.shuffled([True, False]))
        """In turn, a reply names a standing notice that strayed, or only a forged cancel does."""
        self._turns = {what: cycle(self._kinds) for what in ("notice", "cancel", "twin")}
        self._name = stream.choice(_KEEPERS)
        *sites, self._namesakes_site, self._lax_site = stream.sample(feed.network.providers, 4)
        self._old, self._new = (Account(site, stream.token(12)) for site in sites)
        self._forgers = Account(sites[moves_at is not None], stream.token(12))
        self._source = f"198.51.100.{stream.between(121, 250)}"
        self._readers = {f"{name} <{name}@readers.invalid>": self.stranger() for name in _READERS}

    def has_moved(self, time: int) -> bool:
        """Whether the keeper posts from the new account by then."""
        return self._moves_at is not None and time > self._moves_at

    def next_forgery(self, what: str, time: int) -> Forgery:
        """The kinds that are possible by then take turns among notices, cancels or twins."""
        return next(k for k in self._turns[what] if k != "old_account" or self.has_moved(time))

    def sender(self, time: int, forgery: Forgery | None = None) -> Sender:
        """The keeper, or the forger posing as the keeper."""
        keeper = self._new if self.has_moved(time) else self._old
        match forgery:
            case "account":
                # Some are used once, so that a borrowed account does not stand out.
                return Sender(self._forgers) if self._stream.chance(0.5) else self.stranger()
            case "old_account":
                return Sender(self._old)
            case "namesake":
                return Sender(Account(self._namesakes_site, keeper.name), poses_as=keeper.site)
            case "injector":
                return Sender(keeper, injector=self._lax_site)
        return Sender(keeper, self._source * bool(forgery))

    def stranger(self) -> Sender:
        """An account that has not been seen before."""
        site = self._stream.choice(self._feed.network.providers)
        return Sender(Account(site, self._stream.token(12)))

    def key(self, message_id: str, is_forged: bool = False) -> dict[str, str]:
        """The header that opens an article's lock, or that only looks as if it did."""
        return {"Cancel-Key": self._feed.key(self._stream.token(8) if is_forged else message_id)}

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
        sender: Sender | None = None,
        group: str | None = None,
        lacking_on: Sequence[str] = (),
        misnamed: bool = False,
    ) -> Arrival:
        """Post under the keeper's name."""
        return self._feed.post(
            sender or self.sender(time, forgery),
            group or self._feed.talk,
            time,
            {"From": self._name, **fields},
            text.encode().splitlines(),
            lacking_on=lacking_on,
            misnamed=misnamed,
            is_locked=True,
        )

    def withdraw(self, target: Arrival, subject: str) -> Withdrawal:
        """The keeper takes a notice back, in the way whose turn it is. The spools keep it."""
        way, time = next(self._withdrawals), self._soon_after(target)
        key = self.key(target.message_id)
        if way == "supersedes":
            fields = {"Subject": f"Re: {subject}", "Supersedes": target.message_id, **key}
            self.as_keeper(time, fields, self.words("second_thoughts"))
            return way
        lacking_on = self._held_up()
        if way == "late":
            time = self._feed.network.start + SECONDS + self._stream.between(1, _HOUR)
            lacking_on = [self._lagging]
        sender = self.stranger() if way == "key" else self.sender(time)
        self._cancel(target, time, key, sender, lacking_on)
        return way

    def forge_cancel(self, target: Arrival) -> None:
        """The forger cancels a notice, with a key that does not fit."""
        time = self._soon_after(target)
        sender = self.sender(time, self.next_forgery("cancel", time))
        key = self.key(target.message_id, is_forged=True)
        self._cancel(target, time, key, sender, self._held_up())

    def _cancel(
        self, target: Arrival, time: int, key: dict[str, str], sender: Sender, lacking_on: list[str]
    ) -> None:
        fields, text = _cancelling(target.message_id, target.group) | key, self.words("cancel")
        self.as_keeper(time, fields, text, sender=sender, group=CANCELS, lacking_on=lacking_on)

    def _soon_after(self, target: Arrival) -> int:
        return target.arrived + self._stream.between(2 * _HOUR, 20 * _HOUR)

    def _held_up(self) -> list[str]:
        return [PRIMARY] * (self._holds_up_cancels and self._stream.chance(0.3))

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
        # The keeper disowns the crude kinds. The others are betrayed by their own headers.
        for day, kind in enumerate(sorted(k for k in self._kinds if k in ("account", "path"))):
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
            self._feed.post(sender, self._feed.talk, time, fields, [text.encode()], is_locked=True)
        for _ in range(_STRANGERS_CANCELS):
            gone = f"<{stream.token(20)}@{self.stranger().account.site}>"
            fields = _cancelling(gone, self._feed.talk) | self.key(gone)
            self._as_reader(start + stream.between(0, SECONDS), fields, "cancel", CANCELS)
        return introduction.message_id

    def _as_reader(self, time: int, fields: dict[str, str], kind: str, group: str = "") -> None:
        poster, sender = self._stream.choice(list(self._readers.items()))
        lines = [self.words(kind).encode()]
        fields = {"From": poster, **fields}
        self._feed.post(sender, group or self._feed.talk, time, fields, lines, is_locked=True)


def _cancelling(message_id: str, group: str) -> dict[str, str]:
    command = f"cancel {message_id}"
    return {"Newsgroups": group, "Subject": f"cmsg {command}", "Control": command}
