"""Writing articles as they go over the wire, and each spool's copies of them."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from email.utils import formatdate
from pathlib import Path

from degenbench import Task
from degenbench.formats import Article, decode_article, mail_headers
from degenbench.kit import Stream, write_json
from degenbench_kits.nntp.generate import encoders
from degenbench_kits.nntp.generate.encoders import Place
from degenbench_kits.nntp.shared import files
from degenbench_kits.nntp.shared.files import GROUP, POSTED, POSTER, Encoding, Fault, StoredArticle

_PATH = "spool.demo.invalid!not-for-mail"


@dataclass(frozen=True)
class Post:
    """An article as it was posted, and what became of it on each spool."""

    message_id: str
    subject: str
    data: bytes
    place: Place
    claimed: int
    """The number that the Subject and an NZB give it."""
    encoding: Encoding = "base64"
    faults: Mapping[str, Fault] = field(default_factory=dict)
    mistaken_for: str | None = None
    """The Message-ID of what a spool sends in its place, if it is `misdelivered` there."""

    def intact_on(self, spools: Sequence[str]) -> tuple[str, ...]:
        """The spools that hold a good copy."""
        return tuple(spool for spool in spools if self.faults.get(spool) in (None, "dropped"))


def damage(data: bytes, stream: Stream) -> bytes:
    """Change eight bytes; the right value of just one could be found from the hash."""
    damaged = bytearray(data)
    for offset in stream.sample(range(0, len(data), len(data) // 64), 8):
        damaged[offset] ^= stream.between(1, 7)
    return bytes(damaged)


def write_spools(
    root: Path, posts: list[Post], spools: Sequence[str], stream: Stream
) -> dict[str, int]:
    """Write every copy into one store, and the index of each spool. Returns the articles' sizes."""
    copies: dict[tuple[str, str | None], StoredArticle] = {}
    with (root / files.ARTICLES).open("wb") as store:

        def keep(post: Post, spool: str | None, head: bytes, lines: list[bytes]) -> None:
            offset = store.tell()
            size = store.write(head + b"\r\n" + stuffed(lines))
            copies[post.message_id, spool] = StoredArticle(
                message_id=post.message_id, offset=offset, head_size=len(head), size=size
            )

        for post in posts:
            head, lines = _head(post, stream), body(post, post.data)
            keep(post, None, head, lines)
            for spool, fault in post.faults.items():
                if fault == "damaged":
                    keep(post, spool, head, body(post, damage(post.data, stream)))
                elif fault == "truncated":
                    keep(post, spool, head, lines[: len(lines) * stream.between(40, 80) // 100])

    def copy_on(spool: str, post: Post) -> StoredArticle:
        if post.mistaken_for and post.faults.get(spool) == "misdelivered":
            other = copies[post.mistaken_for, None]
            return other.model_copy(update={"message_id": post.message_id})
        return copies.get((post.message_id, spool)) or copies[post.message_id, None]

    numbered = {
        spool: tuple(
            stream.shuffled(copy_on(spool, p) for p in posts if p.faults.get(spool) != "lacking")
        )
        for spool in spools
    }
    write_json(root / files.SPOOLS, files.Spools(articles=numbered))
    return {post.message_id: copies[post.message_id, None].size for post in posts}


def posted_articles(task: Task) -> dict[str, tuple[Article, tuple[str, ...]]]:
    """By Message-ID, each article of a task with a catalog as it was posted, lost ones too.

    With each come the spools that hold a good copy, if it is a part of the archive.
    """
    intact_on = task.read_model(files.TRUTH, files.Truth).intact_on
    opening = f"Path: {_PATH}\r\n".encode()
    posted = {}
    for wire in (task.path / files.ARTICLES).read_bytes().split(opening)[1:]:
        # The store has the good copy before any that is damaged.
        if (name := mail_headers(wire)["message-id"]) not in posted:
            posted[name] = decode_article(wire), intact_on.get(name, ())
    return posted


def body(post: Post, data: bytes) -> list[bytes]:
    """The lines that carry `data`, which is the post's own or a damaged copy."""
    name = f"{post.place.name}.{post.claimed:03}"
    match post.encoding:
        case "base64":
            return base64.encodebytes(data).splitlines()
        case "quoted-printable":
            return encoders.quoted_printable(data)
        case "yenc":
            return encoders.yenc(data, post.place, post.data)
        case "uuencode":
            return encoders.uuencode(data, name)
        case "multipart":
            return encoders.multipart(data, name, _boundary(post))


def _head(post: Post, stream: Stream) -> bytes:
    """The headers, with a date that says nothing of the order."""
    fields = {
        "Path": _PATH,
        "From": POSTER,
        "Newsgroups": GROUP,
        "Subject": post.subject,
        "Date": formatdate(POSTED + stream.between(0, 86_400), usegmt=True),
        "Message-ID": post.message_id,
    }
    if post.encoding == "multipart":
        fields["MIME-Version"] = "1.0"
        fields["Content-Type"] = f'multipart/mixed; boundary="{_boundary(post)}"'
    elif post.encoding in ("base64", "quoted-printable"):
        fields["MIME-Version"] = "1.0"
        fields["Content-Type"] = "application/octet-stream"
        fields["Content-Transfer-Encoding"] = post.encoding
    return "".join(f"{name}: {value}\r\n" for name, value in fields.items()).encode()


def _boundary(post: Post) -> str:
    return "=_" + post.message_id[1:].partition("@")[0][-60:]


def stuffed(lines: list[bytes]) -> bytes:
    """A body as it goes over the wire."""
    return b"".join((b"." + line if line.startswith(b".") else line) + b"\r\n" for line in lines)
