"""Strict, fast readers on the native core. Bad data raises `FormatError` with its byte offset."""

from typing import TYPE_CHECKING

from degenbench._errors import FormatError
from degenbench._lazy import lazy_names
from degenbench.formats._article import Article, ArticleDecoder, decode_article, decode_articles
from degenbench.formats._hashing import HashedFile, hash_folder, sha256_many, sha256_ranges
from degenbench.formats._listings import hash_tar, scan_mbox
from degenbench.formats._uuencode import UuencodePart
from degenbench.formats._yenc import YencPart
from degenbench_native import MboxMessage, TarMember, kernels

if TYPE_CHECKING:
    from degenbench.formats._archives.contents import ArchiveContents, ArchiveEntry, read_archive
    from degenbench.formats._archives.intake import ArchiveLimits
    from degenbench.formats._archives.library import has_libarchive
    from degenbench.formats._archives.names import require_encoding
    from degenbench.formats._debian import DebianPackage, DebianRelation, read_stanzas
    from degenbench.formats._mail.collection import MboxCollection
    from degenbench.formats._mail.maildir import MaildirFile, MaildirFolder, maildir_folders
    from degenbench.formats._mail.mbox import Mail
    from degenbench.formats._mail.message import mail_headers, mail_key
    from degenbench.formats._mail.mime import MailAttachment, mail_attachments
    from degenbench.formats._mail.state import merge_flags
    from degenbench.formats._tables.file import read_table
    from degenbench.formats._tables.table import Table, TypedCell

__all__ = [
    "ArchiveContents",
    "ArchiveEntry",
    "ArchiveLimits",
    "Article",
    "ArticleDecoder",
    "DebianPackage",
    "DebianRelation",
    "FormatError",
    "HashedFile",
    "Mail",
    "MailAttachment",
    "MaildirFile",
    "MaildirFolder",
    "MboxCollection",
    "MboxMessage",
    "Table",
    "TarMember",
    "TypedCell",
    "UuencodePart",
    "YencPart",
    "decode_article",
    "decode_articles",
    "has_libarchive",
    "hash_folder",
    "hash_tar",
    "kernels",
    "mail_attachments",
    "mail_headers",
    "mail_key",
    "maildir_folders",
    "merge_flags",
    "read_archive",
    "read_stanzas",
    "read_table",
    "require_encoding",
    "scan_mbox",
    "sha256_many",
    "sha256_ranges",
]

# Loaded on first use, so that the other readers start without them.
_NAMES_BY_MODULE = {
    "_archives.contents": ("ArchiveContents", "ArchiveEntry", "read_archive"),
    "_archives.intake": ("ArchiveLimits",),
    "_archives.library": ("has_libarchive",),
    "_archives.names": ("require_encoding",),
    "_debian": ("DebianPackage", "DebianRelation", "read_stanzas"),
    "_mail.collection": ("MboxCollection",),
    "_mail.maildir": ("MaildirFile", "MaildirFolder", "maildir_folders"),
    "_mail.mbox": ("Mail",),
    "_mail.message": ("mail_headers", "mail_key"),
    "_mail.mime": ("MailAttachment", "mail_attachments"),
    "_mail.state": ("merge_flags",),
    "_tables.file": ("read_table",),
    "_tables.table": ("Table", "TypedCell"),
}

if not TYPE_CHECKING:
    __getattr__ = lazy_names(__name__, _NAMES_BY_MODULE)
