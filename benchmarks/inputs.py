"""Seeded inputs that several suites use."""

import base64
import io
import random
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path


def payloads(count: int, fewest_bytes: int, most_bytes: int) -> Iterator[bytes]:
    """Random data of random lengths."""
    draw = random.Random(14)
    return (draw.randbytes(draw.randint(fewest_bytes, most_bytes)) for _ in range(count))


def write_tar(path: Path, contents: Iterable[bytes]) -> Path:
    """A ustar archive with a member for each item."""
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as tar:
        for index, data in enumerate(contents):
            member = tarfile.TarInfo(f"site-{index % 100:02}/reading-{index:07}.bin")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return path


def write_mbox(path: Path, count: int) -> Path:
    """Messages of about 5 KB each."""
    with path.open("wb") as file:
        for index, data in enumerate(payloads(count, 500, 6500)):
            file.write(
                b"From ops@example.invalid Mon Jan  1 10:00:00 2001\n"
                b"Received: from relay.example.invalid by mail.example.invalid;\n"
                b"\tMon, 1 Jan 2001 10:00:00 +0000\n"
                b"From: Operations <ops@example.invalid>\nTo: archive@example.invalid\n"
                b"Date: Mon, 1 Jan 2001 10:00:00 +0000\nSubject: Reading %d\n"
                b"Message-ID: <%d@example.invalid>\nStatus: RO\nMIME-Version: 1.0\n"
                b"Content-Type: application/octet-stream\nContent-Transfer-Encoding: base64\n"
                b"\n%s\n" % (index, index, base64.encodebytes(data))
            )
    return path
