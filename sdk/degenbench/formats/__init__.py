"""Strict, fast readers on the native core. Bad data raises `FormatError` with its byte offset."""

from degenbench._errors import FormatError
from degenbench.formats._article import Article, ArticleDecoder, decode_article, decode_articles
from degenbench.formats._hashing import HashedFile, hash_folder, sha256_many, sha256_ranges
from degenbench.formats._listings import hash_tar, scan_mbox
from degenbench.formats._yenc import YencPart
from degenbench_native import MboxMessage, TarMember, kernels

__all__ = [
    "Article",
    "ArticleDecoder",
    "FormatError",
    "HashedFile",
    "MboxMessage",
    "TarMember",
    "YencPart",
    "decode_article",
    "decode_articles",
    "hash_folder",
    "hash_tar",
    "kernels",
    "scan_mbox",
    "sha256_many",
    "sha256_ranges",
]
