"""What a reply or a saved article holds."""

import re

from degenbench.formats import Article, FormatError, decode_article

_YENC_BEGIN = re.compile(rb"(?m)^=ybegin ")
_NO_BLANK_LINE = "expected a header field"


def read_payload(wire: bytes | memoryview, *, stuffed: bool = True, sha256: bool) -> Article:
    """Decode an article. Of one with broken headers, yEnc data counts if its CRC vouches for it."""
    try:
        return decode_article(wire, stuffed=stuffed, sha256=sha256, split=True)
    except FormatError as error:
        if error.cause.startswith(_NO_BLANK_LINE) and (begin := _YENC_BEGIN.search(wire)):
            salvaged = decode_article(wire[begin.start() :], stuffed=stuffed, sha256=sha256)
            if salvaged.yenc and salvaged.yenc.crc_checked:
                return salvaged
        raise


def header(article: Article, name: str) -> str:
    """The first header of a name that is given in lower case, or nothing."""
    return next((value for key, value in article.headers if key.lower() == name), "")


def holds_a_file(article: Article) -> bool:
    """False for mere text, such as a notice that stands in for a removed article."""
    if article.yenc or article.uuencode or article.name:
        return True
    kind = header(article, "content-type").lower()
    if kind.startswith("multipart/"):
        return article.encoding != "multipart"
    return not kind.startswith("text/") if kind else article.encoding == "base64"
