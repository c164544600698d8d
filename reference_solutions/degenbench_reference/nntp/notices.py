"""Which notice stands for each volume of a search, going by what the servers added to articles."""

import re
from dataclasses import dataclass
from email.message import Message
from email.parser import BytesParser
from math import inf

from degenbench import DegenbenchError
from degenbench_reference.nntp.client import MESSAGE_ID
from degenbench_reference.nntp.exchange import Exchange
from degenbench_reference.nntp.reader import Reader, Retrieval, seconds

_ACCOUNT = re.compile(r'\s*([^;\s]+).*posting-account="?([^";]+)')
_MISMATCH = re.compile(r"!\.MISMATCH\.([^!]+)!([^!]+)")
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


class Author:
    """Whoever wrote an article that is known to be genuine."""

    def __init__(self, known: Post, posts: list[Post]) -> None:
        self._accounts, self._harmless = [(-inf, known.account)], known.mismatches
        for post in sorted(posts, key=lambda post: post.arrived):
            if self.wrote(post) and (move := _MOVE.search(post.text)):
                self._accounts.append((post.arrived, move.groups()))

    def wrote(self, post: Post) -> bool:
        """From the account of that time, and by no unknown relay that could have made it up."""
        *_, account = (account for since, account in self._accounts if since < post.arrived)
        return post.account == account and post.mismatches <= self._harmless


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
    own = sorted(filter(author.wrote, posts.values()), key=lambda post: post.arrived)
    controls = (post.message.get("Control", "").split() for post in own)
    cancelled = {words[-1] for words in controls if words[:1] == ["cancel"]}
    notices: dict[str, Notice] = {}
    for post in own:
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
    return posts
