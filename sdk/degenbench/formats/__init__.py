"""Strict, fast readers on the native core. Bad data raises `FormatError` with its byte offset."""

from importlib import import_module
from typing import TYPE_CHECKING

from degenbench._errors import FormatError
from degenbench.formats._article import Article, ArticleDecoder, decode_article, decode_articles
from degenbench.formats._hashing import HashedFile, hash_folder, sha256_many, sha256_ranges
from degenbench.formats._listings import hash_tar, scan_mbox
from degenbench.formats._yenc import YencPart
from degenbench_native import MboxMessage, TarMember, kernels

if TYPE_CHECKING:
    from degenbench.formats._archives.contents import ArchiveContents, ArchiveEntry, read_archive
    from degenbench.formats._archives.intake import ArchiveLimits
    from degenbench.formats._archives.library import has_libarchive

__all__ = [
    "ArchiveContents",
    "ArchiveEntry",
    "ArchiveLimits",
    "Article",
    "ArticleDecoder",
    "FormatError",
    "HashedFile",
    "MboxMessage",
    "TarMember",
    "YencPart",
    "decode_article",
    "decode_articles",
    "has_libarchive",
    "hash_folder",
    "hash_tar",
    "kernels",
    "read_archive",
    "scan_mbox",
    "sha256_many",
    "sha256_ranges",
]

# Loaded on first use, so that the other readers start without them.
_MODULE_OF = {
    "ArchiveContents": "_archives.contents",
    "ArchiveEntry": "_archives.contents",
    "ArchiveLimits": "_archives.intake",
    "has_libarchive": "_archives.library",
    "read_archive": "_archives.contents",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
