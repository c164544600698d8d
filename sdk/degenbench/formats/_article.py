"""Usenet articles, from the wire to their payload and its hashes."""

import hashlib
import re
import zlib
from collections.abc import Iterable, Iterator

from degenbench._base.errors import FormatError, UsageError
from degenbench.formats import _uuencode
from degenbench.formats._article_head import Head, read_head
from degenbench.formats._hashing import sha256_many
from degenbench.formats._source import Bytes, thread_count
from degenbench.formats._uuencode import UuencodePart
from degenbench.formats._yenc import YencPart, check_trailer
from degenbench_native import BodyDecoder, Malformed, lanes

_NATIVE_ENCODINGS = {"base64": 1, "quoted-printable": 2, "yenc": 3}
_GROUP_BYTES = 1 << 20
_TERMINATOR = re.compile(rb"(?m)^\.(?:\r?\n\s*|\Z)")
_SECOND_FILE = re.compile(rb"(?m)^=ybegin ")
_HEADER = re.compile(r"(?m)^([^:\s]+)[ \t]*:(.*(?:\n[ \t].*)*)")


class Article:
    """A decoded article. A hash that the decoding pass left out is computed on first use."""

    __slots__ = ("_crc32", "_fields", "_inner", "_sha256", "data", "encoding", "uuencode", "yenc")

    def __init__(
        self, data: bytes, head: Head, yenc: YencPart | None, sha256: str | None, crc32: int | None
    ) -> None:
        self.data = data
        self.encoding = head.encoding
        self.yenc = yenc
        self.uuencode: UuencodePart | None = None
        self._fields = head.fields
        self._inner = head.fields
        """The headers of the MIME part that held the data."""
        self._sha256 = sha256
        self._crc32 = crc32

    def __repr__(self) -> str:
        return f"<Article {self.message_id}: {len(self.data):,} bytes from {self.encoding}>"

    @property
    def sha256(self) -> str:
        """Of `data`, in hexadecimal."""
        if self._sha256 is None:
            self._sha256 = hashlib.sha256(self.data).hexdigest()
        return self._sha256

    @property
    def crc32(self) -> int:
        """Of `data`, as `zlib.crc32` gives it."""
        if self._crc32 is None:
            self._crc32 = zlib.crc32(self.data)
        return self._crc32

    @property
    def headers(self) -> list[tuple[str, str]]:
        """Names and unfolded values in their order, read as UTF-8 with surrogateescape."""
        fields = _HEADER.findall(self._fields.decode("utf-8", "surrogateescape"))
        return [(name, re.sub(r"\r?\n", "", value).strip(" \t\r")) for name, value in fields]

    @property
    def message_id(self) -> str | None:
        """With its angle brackets."""
        return next((value for name, value in self.headers if name.lower() == "message-id"), None)

    @property
    def name(self) -> str | None:
        """The poster's name for the file. It may be anything, such as a path that leads out."""
        if inline := self.yenc or self.uuencode:
            return inline.name
        from degenbench.formats._multipart import file_name

        return file_name(self._inner)


class ArticleDecoder:
    """Decodes one article that arrives in chunks, split at any byte. See `decode_article`."""

    def __init__(self, *, stuffed: bool = True, sha256: bool = True, split: bool = False) -> None:
        self._split = split
        self._stuffed = stuffed
        self._wants_sha256 = sha256
        self._pending = bytearray()
        self._offset = 0
        self._enough_for_head = 0
        self._opened: tuple[Head, BodyDecoder] | None = None
        self._pieces: list[bytes] = []
        self._data_has_ended = False
        self._is_spent = False

    def feed(self, chunk: Bytes) -> None:
        """Take the next bytes, and decode the lines that they complete."""
        self._spend()
        searched = len(self._pending)
        self._pending += chunk
        whole = 0 if self._data_has_ended else self._pending.rfind(b"\n", searched) + 1
        if whole > self._enough_for_head:
            with memoryview(self._pending) as pending, pending[:whole] as lines:
                used = self._decode(lines, is_final=False)
            del self._pending[:used]
        self._is_spent = False

    def finish(self) -> Article:
        """Decode what is left, and check that the article is whole."""
        self._spend()
        return self._finish(bytes(self._pending))

    def _spend(self) -> None:
        """After an error the state is unknown, so going on could only give wrong bytes."""
        if self._is_spent:
            raise UsageError("this decoder has finished or failed; make a new one for each article")
        self._is_spent = True

    def _decode(self, lines: Bytes, is_final: bool) -> int:
        start = 0
        if self._opened is None:
            head = read_head(lines, is_final, self._stuffed)
            # Doubling keeps the retries linear, however small the chunks.
            self._enough_for_head = 0 if head else 2 * len(lines)
            if head is None:
                return 0
            encoding, start = _NATIVE_ENCODINGS.get(head.encoding, 0), head.start
            is_yenc = head.encoding == "yenc"
            self._opened = head, BodyDecoder(encoding, self._stuffed, self._wants_sha256, is_yenc)
        try:
            data, stop = self._opened[1].feed(lines, start, self._offset)
        except Malformed as error:
            raise FormatError(error.cause, error.offset) from None
        self._pieces.append(data)
        self._offset += stop
        self._data_has_ended = stop < len(lines)
        return stop

    def _finish(self, rest: Bytes) -> Article:
        tail = bytes(rest if self._data_has_ended else rest[self._decode(rest, is_final=True) :])
        assert self._opened is not None
        head, body = self._opened
        try:
            sha256, crc32 = body.finish(self._offset)
        except Malformed as error:
            raise FormatError(error.cause, error.offset) from None
        data, yenc, at = b"".join(self._pieces), None, 0
        if crc32 is not None:
            yenc, at = check_trailer(
                head.yenc_begin, head.yenc_part, tail, len(data), crc32, self._offset
            )
        terminator = _TERMINATOR.search(tail, at) if self._stuffed else None
        if terminator and terminator.end() < len(tail):
            raise FormatError("data after the terminator", self._offset + terminator.end())
        if yenc and (second := _SECOND_FILE.search(tail, at)):
            raise FormatError("a second yEnc file in one article", self._offset + second.start())
        article = Article(data, head, yenc, sha256, crc32)
        if head.encoding == "multipart":
            return _attachment(article, head.start, self._split)
        if head.encoding not in _NATIVE_ENCODINGS:
            _uudecode(article, head.start, self._split)
        return article


def _uudecode(article: Article, start: int, split: bool) -> None:
    if found := _uuencode.decode(article.data, start, split):
        article.data, article.uuencode = found
        article.encoding, article._sha256 = "uuencode", None
    elif "uue" in article.encoding:
        raise FormatError("the article is declared as uuencoded, but has no begin line", start)


def _attachment(whole: Article, start: int, split: bool) -> Article:
    """The one file in a multipart article, under the article's own headers."""
    from degenbench.formats._multipart import candidates

    found = whole
    for part, offset, is_attached in candidates(whole._fields, whole.data, start):
        try:
            inner = decode_article(part, stuffed=False, sha256=False, split=split)
        except FormatError as error:
            raise FormatError(error.cause, offset + error.offset) from None
        if is_attached or inner.yenc or inner.uuencode:
            if found is not whole:
                raise FormatError("a second attachment in one article", offset)
            found = inner
    found._fields = whole._fields
    return found


def decode_article(
    wire: Bytes, *, stuffed: bool = True, sha256: bool = True, split: bool = False
) -> Article:
    """Decode a dot-stuffed article, with or without its status line and terminator.

    The payload is base64 or quoted-printable if the headers say so, yEnc or uuencode if the body
    does, the one attachment of a multipart article, and otherwise the body itself. Pass
    `stuffed=False` for an article that a newsreader saved. `sha256=False` leaves that hash out of
    the pass. `split=True` accepts uuencoded data that begins or ends in another article.
    """
    if not isinstance(wire, bytes):
        wire = memoryview(wire).cast("B")
    return ArticleDecoder(stuffed=stuffed, sha256=sha256, split=split)._finish(wire)


def decode_articles(
    wires: Iterable[Bytes], *, stuffed: bool = True, threads: int | None = None
) -> Iterator[Article]:
    """Decode any number of articles in order, hashing a few at a time side by side.

    An error names the article's index, and comes after all the articles before it.
    """
    threads = thread_count(threads)
    group: list[Article] = []
    size = 0
    for index, wire in enumerate(wires):
        try:
            group.append(decode_article(wire, stuffed=stuffed, sha256=False))
        except FormatError as error:
            yield from _hashed(group, threads)
            raise FormatError(error.cause, error.offset, f"article {index}") from None
        size += len(group[-1].data)
        # Small groups are still in the cache, and their memory is reused instead of faulted in.
        if len(group) >= lanes() * threads and size >= _GROUP_BYTES * threads:
            yield from _hashed(group, threads)
            group, size = [], 0
    yield from _hashed(group, threads)


def _hashed(articles: list[Article], threads: int) -> list[Article]:
    digests = sha256_many([article.data for article in articles], threads=threads)
    for article, digest in zip(articles, digests, strict=True):
        article._sha256 = digest
    return articles
