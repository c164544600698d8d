"""What the second solver reads: the catalog, an article's payload, and what `par2` rebuilds."""

import binascii
import email
import json
import os
import re
import subprocess
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from degenbench.kit import scratch_folder
from degenbench_kits.nntp.shared.files import ARCHIVE, PAR2_SETTINGS

Misreading = Literal["dots", "all_base64", "yenc_escapes", "first_mime_part", "uuencode"]

_MINUS_42 = bytes((byte - 42) % 256 for byte in range(256))


def read_catalog(folder: Path) -> list[tuple[str, str]]:
    """Each entry's Message-ID and Subject. A segment's number goes into its Subject."""
    if (folder / "catalog.json").exists():
        entries = json.loads((folder / "catalog.json").read_bytes())["entries"]
        return [(entry["message_id"], entry["subject"]) for entry in entries]
    return [
        (f"<{segment.text}>", f"{file.attrib['subject']} {int(segment.attrib['number']):06}")
        for file in ElementTree.parse(folder / "catalog.nzb").iterfind("{*}file")
        for segment in file.iterfind("{*}segments/{*}segment")
    ]


# The trials of a task meet the same articles, and the same holes, again and again.
@lru_cache(maxsize=64)
def payload(text: bytes, misreads: Misreading | None) -> bytes:
    """The data in a stuffed article, whether or not it is all there."""
    unstuffed = text if misreads == "dots" else text.replace(b"\n.", b"\n")
    head, _, body = unstuffed.partition(b"\r\n\r\n")
    if b"Encoding: base64" in head or misreads == "all_base64":
        with suppress(binascii.Error):
            return binascii.a2b_base64(body)
        return b""
    if b"Encoding: quoted-printable" in head:
        return binascii.a2b_qp(body)
    if body.startswith(b"=ybegin "):
        data = b"".join(line for line in body.split(b"\r\n") if not line.startswith(b"=y"))
        if misreads != "yenc_escapes":
            data = re.sub(rb"(?s)=(.)", lambda escape: bytes([(escape[1][0] - 64) % 256]), data)
        return data.translate(_MINUS_42)
    if body.startswith(b"begin ") and misreads != "uuencode":
        # A line of 14 bytes begins with a dot, and is no uuencode if that stays doubled.
        with suppress(binascii.Error):
            return b"".join(map(binascii.a2b_uu, body.removesuffix(b"end\r\n").splitlines()[1:]))
        return b""
    parts = email.message_from_bytes(head + b"\r\n\r\n" + body).walk()
    leaves = [part for part in parts if not part.is_multipart()]
    found = leaves[0 if misreads == "first_mime_part" else -1].get_payload(decode=True)
    return found if isinstance(found, bytes) else b""


@lru_cache(maxsize=1)
def repaired(archive: bytes, articles: tuple[bytes, ...]) -> bytes:
    """The archive after `par2` has had its turn, given the yEnc articles of the PAR2 files."""
    with scratch_folder() as folder:
        (folder / ARCHIVE).write_bytes(archive)
        for text in articles:
            if opening := re.search(rb"name=(\S+)\r\n=ypart begin=(\d+)", text):
                (path := folder / opening[1].decode()).touch()
                with path.open("r+b") as file:
                    file.seek(int(opening[2]) - 1)
                    file.write(payload(text, None))
        command = ["par2", "repair", "-q", f"{ARCHIVE}.par2"]
        subprocess.run(
            command, cwd=folder, env=os.environ | PAR2_SETTINGS, capture_output=True, check=False
        )
        return (folder / ARCHIVE).read_bytes()
