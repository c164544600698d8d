"""Articles of 750 KB, from the wire to their bytes and hashes."""

import base64
import email
import hashlib
import os
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pybase64
import sabctools

from benchmarks.inputs import payloads
from benchmarks.measure import Row, Work, best_seconds, race, ratio_row
from degenbench.formats import decode_article, decode_articles

_SIZE = 750_000
_HEAD = (
    b"220 0 <part@example.invalid> article follows\r\nPath: spool.example.invalid!not-for-mail\r\n"
    b"From: uplink@example.invalid\r\nNewsgroups: alt.binaries.test\r\nSubject: data (1/64)\r\n"
    b"Date: Mon, 1 Jan 2001 10:00:00 +0000\r\nMessage-ID: <part@example.invalid>\r\n"
)
_MIME = b"Content-Type: application/octet-stream\r\nContent-Transfer-Encoding: base64\r\n\r\n"


def rows(scratch: Path) -> Iterator[Row]:
    """One at a time, as a batch, as yEnc, and on two threads."""
    decoded = list(payloads(64, _SIZE, _SIZE))
    wires = [
        _HEAD + _MIME + base64.encodebytes(d).replace(b"\n", b"\r\n") + b".\r\n" for d in decoded
    ]

    def each(decode: Callable[[bytes], object], inputs: list[bytes]) -> Work:
        return lambda: [decode(item) for item in inputs]

    yield from race(
        "750 KB base64 articles to bytes and SHA-256",
        16 * _SIZE,
        each(_ours, wires[:16]),
        {
            "bare `hashlib`": (each(_measured, decoded[:16]), 0.8),
            "stdlib `email`": (each(_email, wires[:16]), 15),
            "pybase64 + `hashlib`": (each(_pybase64, wires[:16]), 1.3),
        },
    )
    yield from race(
        "the same as a batch of 64",
        64 * _SIZE,
        lambda: [(len(each.data), each.sha256) for each in decode_articles(wires, threads=1)],
        {"bare `hashlib`": (each(_measured, decoded), 1.3)},
    )
    yield from race(
        "the same, with all 48 MB kept in a list",
        64 * _SIZE,
        lambda: [(len(a.data), a.sha256) for a in list(decode_articles(wires, threads=1))],
        {"bare `hashlib`": (each(_measured, decoded), None)},
    )
    yield from _yenc(decoded[:16])
    yield _two_threads(each(_ours, wires))


def _measured(data: bytes) -> tuple[int, str]:
    return len(data), hashlib.sha256(data).hexdigest()


def _ours(wire: bytes) -> tuple[int, str]:
    article = decode_article(wire)
    return len(article.data), article.sha256


def _email(wire: bytes) -> tuple[int, str]:
    text = wire[wire.index(b"\n") + 1 : -3].replace(b"\r\n..", b"\r\n.")
    payload = email.message_from_bytes(text).get_payload(decode=True)
    assert isinstance(payload, bytes)
    return _measured(payload)


def _pybase64(wire: bytes) -> tuple[int, str]:
    """At its best: no copy, no unstuffing and no look at the headers."""
    body = memoryview(wire)[wire.index(b"\r\n\r\n") + 4 : -3]
    return _measured(pybase64.b64decode(body, ignorechars=b"\r\n"))


def _yenc(decoded: list[bytes]) -> Iterator[Row]:
    wires = [
        _HEAD
        + b"\r\n=ybegin part=1 line=128 size=%d name=data\r\n" % (64 * _SIZE)
        + b"=ypart begin=1 end=%d\r\n%s\r\n" % (_SIZE, sabctools.yenc_encode(data)[0])
        + b"=yend size=%d part=1 pcrc32=%08x\r\n.\r\n" % (_SIZE, zlib.crc32(data))
        for data in decoded
    ]
    # sabctools decodes from a buffer of its own, which a socket would fill. So each article gets
    # a decoder, filled before the clock starts: neither side is charged for a copy.
    decoders = [sabctools.Decoder(len(wire)) for wire in wires]
    for decoder, wire in zip(decoders, wires, strict=True):
        memoryview(decoder)[: len(wire)] = wire

    def theirs() -> list[tuple[int, int | None]]:
        results = []
        for decoder, wire in zip(decoders, wires, strict=True):
            decoder.expect(None)
            decoder.process(len(wire))
            response = next(decoder)
            results.append((len(response.data or b""), response.crc))
        return results

    def ours() -> list[tuple[int, int | None]]:
        articles = (decode_article(wire, sha256=False) for wire in wires)
        return [(len(article.data), article.crc32) for article in articles]

    yield from race("yEnc decode with CRC", len(wires) * _SIZE, ours, {"sabctools": (theirs, 1.0)})


def _two_threads(work: Work) -> Row:
    with ThreadPoolExecutor(2) as pool:
        one, two = best_seconds(
            lambda: pool.submit(lambda: [work(), work()]).result(),
            lambda: [job.result() for job in [pool.submit(work), pool.submit(work)]],
        )
    cpus, title = f"{os.cpu_count()} CPUs", "base64 articles on two Python threads"
    return ratio_row(title, "one thread", one / two, cpus, least=1.7)
