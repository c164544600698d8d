"""Putting data and the viewer's scripts into one file that needs nothing else."""

import base64
import gzip
import hashlib
import json
from collections.abc import Iterator, Mapping

from degenbench._base.templates import fill_template, read_template

_SCRIPTS = ("elements.js", "run.js", "compare.js", "runs.js", "overview.js", "app.js")
_CHUNK = 1 << 20


def as_page(data: Mapping[str, object], transcripts: Mapping[int, str], library: str = "") -> str:
    """`transcripts` are JSON, by their runs' numbers. `library` is the script that draws charts.

    The viewer sets all text as text, and a policy forbids any other script or request.
    """
    chunks = list(_chunks(transcripts))
    whole = {**data, "chunks": {run: n for n, chunk in enumerate(chunks) for run in chunk}}
    own = '"use strict";\n' + "".join(read_template(__package__, name) for name in _SCRIPTS)
    scripts = [each for each in (library, own) if each]
    digests = (base64.b64encode(hashlib.sha256(it.encode()).digest()).decode() for it in scripts)
    text = json.dumps(whole, separators=(",", ":")).replace("<", "\\u003c")
    # A browser then parses only those that someone opens.
    packed = (f'<script type="text/plain" class="chunk">{_packed(it)}</script>' for it in chunks)
    blanks = {
        "visibility": data["visibility"],
        "allowed": " ".join(f"'sha256-{each}'" for each in digests),
        "style": read_template(__package__, "style.css"),
        "data": text,
        "scripts": "\n".join([*packed, *(f"<script>{each}</script>" for each in scripts)]),
    }
    return fill_template(__package__, "page.html", blanks)


def _chunks(transcripts: Mapping[int, str]) -> Iterator[dict[int, str]]:
    chunk, size = dict[int, str](), 0
    for number, text in transcripts.items():
        chunk[number], size = text, size + len(text)
        if size > _CHUNK:
            yield chunk
            chunk, size = {}, 0
    if chunk:
        yield chunk


def _packed(chunk: Mapping[int, str]) -> str:
    whole = "{" + ",".join(f'"{number}":{text}' for number, text in chunk.items()) + "}"
    return base64.b64encode(gzip.compress(whole.encode(), 6, mtime=0)).decode()
