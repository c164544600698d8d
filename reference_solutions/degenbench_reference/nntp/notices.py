"""Which notice stands for each volume of a search, going by what the servers added to articles."""

import hashlib
import re
from base64 import b64encode
from dataclasses import dataclass
from email.message import Message
from email.parser import BytesParser

from degenbench import DegenbenchError
from degenbench_reference.nntp.client import MESSAGE_ID
from degenbench_reference.nntp.exchange import Exchange
from degenbench_reference.nntp.reader import Reader, Retrieval, seconds

_ACCOUNT = re.compile(r'\s*([^;\s]+).*posting-account="?([^";]+)')
_MISMATCH = re.compile(r"!\.MISMATCH\.([^!]+)!([^!]+)")
_INJECTOR = re.compile(r"([^!\s]+)!\.POSTED\b")
_MOVE = re.compile(r"(?s)([\w-]+(?:\.[\w-]+)+).*\baccount\b.* is (\w+)")
_VOLUME = re.compile(r"(?i)\bvolume ([0-9]+)")
_GROUP = re.compile(r"\balt\.binaries(?:\.[\w-]+)+")


@dataclass(frozen=True)
class Post:
    """An article of text, or the head of any article."""

    exchange: Exchange
    message: Message

    @classmethod
    def of(cls, retrieval: Retrieval) -> "Post":
        """Parse what a server sent."""
        text = retrieval.block.removesuffix(b".\r\n").replace(b"\n.", b"\n")
        return cls(retrieval.exchange, BytesParser().parsebytes(text))

    @property
    def text(self) -> str:
        """The body."""
        return str(self.message.get_payload())

    @property
    def arrived(self) -> float:
        """By the injecting server's clock, since the poster's may be wrong."""
        return seconds(self.message.get("Injection-Date") or self.message.get("Date", "")) or 0

    @property
    def account(self) -> tuple[str, ...] | None:
        """The injecting server, and the account there (RFC 5536, 3.2.8)."""
        match = _ACCOUNT.match(self.message.get("Injection-Info", ""))
        return match.groups() if match else None

    @property
    def mismatches(self) -> set[tuple[str, str]]:
        """Each address that was not the site it claimed to be, and that site (RFC 5537, 3.2.1)."""
        return set(_MISMATCH.findall(self.message.get("Path", "")))

    @property
    def injector(self) -> str | None:
        """The server at which it entered the network, as `Path` has it."""
        match = _INJECTOR.search(self.message.get("Path", ""))
        return match[1] if match else None

    @property
    def withdraws(self) -> list[str]:
        """The articles that it cancels or supersedes (RFC 5537, 5.3 and 5.4)."""
        control = self.message.get("Control", "").split()
        cancelled = control[1:] if control[:1] == ["cancel"] else []
        return [*cancelled, *self.message.get("Supersedes", "").split()]

    @property
    def opens(self) -> set[str]:
        """The locks that its keys fit (RFC 8315)."""
        keys = (key.partition(":") for key in self.message.get("Cancel-Key", "").split())
        return {
            f"{scheme}:{b64encode(hashlib.new(scheme, key.encode()).digest()).decode()}"
            for scheme, _, key in keys
            if scheme in ("sha1", "sha256", "sha512")
        }


class Author:
    """Whoever wrote an article that is known to be genuine."""

    def __init__(self, known: Post, posts: list[Post]) -> None:
        self._harmless = known.mismatches
        self.posts: list[Post] = []
        """Those that are the author's, as they arrived."""
        account, unopened = known.account, set[str]()
        for post in sorted(posts, key=lambda post: post.arrived):
            if post.opens & unopened or self._is_from(post, account):
                self.posts.append(post)
                # A key is public once it has been used, and proves nothing after that.
                unopened -= post.opens
                unopened.update(post.message.get("Cancel-Lock", "").split())
                if move := _MOVE.search(post.text):
                    account = move.groups()

    def sent_alike(self, post: Post, own: Post) -> bool:
        """Whether `post` comes from the same account as one of the author's own."""
        return self._is_from(post, own.account)

    def _is_from(self, post: Post, account: tuple[str, ...] | None) -> bool:
        """Injected at the account's site, and by no unknown relay that could have made it up."""
        return (
            account is not None
            and (post.account, post.injector) == (account, account[0])
            and post.mismatches <= self._harmless
        )


@dataclass(frozen=True)
class Notice:
    """Where an edition went. With `base`, only its PAR2 files did."""

    post: Post
    volume: int
    group: str
    poster: str
    base: "Notice | None"


def standing_notices(reader: Reader, group: str, known: str) -> tuple[Author, dict[int, Notice]]:
    """The author of `known`, and that author's last uncancelled notice for each volume."""
    posts = _read_all(reader, group, known)
    if known not in posts:
        raise DegenbenchError(f"no spool has {known}")
    author = Author(posts[known], list(posts.values()))
    cancelled = {name for post in author.posts for name in post.withdraws}
    notices: dict[str, Notice] = {}
    for post in author.posts:
        volume, where = _VOLUME.search(post.text), _GROUP.search(post.text)
        # In angle brackets stand the poster's address, and the notice of an edition to patch.
        named = MESSAGE_ID.findall(post.text)
        base = next((notices[name] for name in named if name in notices), None)
        poster = next((name for name in named if name not in notices), None)
        if volume and where and poster:
            notice = Notice(post, int(volume[1]), where[0], poster, base)
            notices[post.exchange.message_id] = notice
    return author, {each.volume: each for name, each in notices.items() if name not in cancelled}


def _read_all(reader: Reader, group: str, known: str) -> dict[str, Post]:
    """The group, the control messages, and all that these refer to."""
    groups = [group, *(name for name in reader.groups() if name.split(".")[0] == "control")]
    waiting = [known]
    for name in groups:
        waiting += (summary.message_id for summary in reader.overview(name, reader.numbers(name)))
    posts, asked = {}, set()
    while waiting:
        if (message_id := waiting.pop()) not in asked:
            asked.add(message_id)
            if found := reader.retrieve("ARTICLE", message_id):
                posts[message_id] = post = Post.of(found)
                waiting += MESSAGE_ID.findall(post.message.get("References", ""))
                waiting += filter(MESSAGE_ID.fullmatch, post.withdraws)
    return posts
