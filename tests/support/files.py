"""The shapes in which tests compare files."""

import base64
import gzip
import hashlib
import re


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def contents_of(folder):
    """The bytes of each file below `folder`, by its relative path."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def text_of_page(path):
    """A page of the viewer, followed by the transcripts that it holds compressed."""
    chunks = re.findall('class="chunk">(.*?)<', page := path.read_text())
    return page + "".join(gzip.decompress(base64.b64decode(each)).decode() for each in chunks)
