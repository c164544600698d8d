"""Fetching a yEnc post of 1 GB over loopback. It needs 3 GB of space in the temporary folder."""

import hashlib
import multiprocessing
import socket
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from urllib.parse import urlsplit

import sabctools
from nntp import NNTPClient

from benchmarks.inputs import payloads
from benchmarks.measure import Row, memory_row, peak_megabytes, ratio_row
from degenbench.formats import decode_article, sha256_ranges
from degenbench.kit import listen, serve_tcp, url_of
from degenbench_reference.nntp import fetch

Index = dict[bytes, tuple[int, int]]

_PART_BYTES = 716_800
_PARTS = 1400
_SPEED_GOAL, _MEMORY_GOAL = 8, 200
_FETCH = """
import contextlib, sys
from degenbench._cli.main import main
sys.argv[1:1] = ["nntp", "fetch"]
with contextlib.suppress(SystemExit):
    main()
"""


def rows(scratch: Path) -> Iterator[Row]:
    """Each contender has one connection, and must leave the posted file on the disk."""
    index, sha256 = _write_post(scratch)
    nzb, result, size = scratch / "post.nzb", scratch / "out/data.bin", _PARTS * _PART_BYTES
    result.parent.mkdir()

    def require_result(whose: str) -> None:
        if sha256_ranges(result, [(0, result.stat().st_size)]) != [sha256]:
            raise AssertionError(f"{whose} gives another file than was posted")
        result.unlink()

    def seconds(whose: str, work: Callable[[], object]) -> tuple[float, float]:
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        taken = time.perf_counter() - wall, time.process_time() - cpu
        require_result(whose)
        return taken

    def ours() -> None:
        (file,) = fetch(nzb, {"spool": url}, result.parent).files
        if file.checked_by != "crc32":
            raise AssertionError(f"fetch did not verify the post: {file.faults}")

    work = f"`nntp fetch` of a {size / 1e9:.2g} GB yEnc post, verified"
    with _spool(scratch / "articles", index) as url:
        wall, cpu = min(seconds("fetch", ours) for _ in range(3))
        for name, decodes, goal in (
            ("stock pynntp", True, _SPEED_GOAL),
            ("pynntp's lines, decoded by our core", False, None),
        ):
            their_wall, their_cpu = seconds(name, partial(_pynntp, url, index, result, decodes))
            detail = (
                f"{size / wall / 1e6:,.0f} against {size / their_wall / 1e6:,.0f} MB/s; "
                f"{their_cpu / cpu:.1f}× by CPU time"
            )
            yield ratio_row(work, name, their_wall / wall, detail, least=goal)
        peak = peak_megabytes(_FETCH, nzb, "--server", url, "--out", result.parent)
        require_result("the command")
    yield memory_row(work, peak, "the command, with its four connections", under=_MEMORY_GOAL)


def _pynntp(url: str, index: Index, result: Path, decodes: bool) -> None:
    """It checks no CRC when it decodes. It would repeat dot-leading lines; this post has none."""
    with NNTPClient("127.0.0.1", urlsplit(url).port or 119) as client, result.open("wb") as file:
        for message_id in index:
            body = client.article(message_id.decode(), decode=decodes)[2]
            file.write(body if decodes else decode_article(body, stuffed=False, sha256=False).data)


def _write_post(scratch: Path) -> tuple[Index, str]:
    """Each whole reply in one store, and the NZB."""
    index, whole, crc32, segments = Index(), hashlib.sha256(), 0, []
    with (scratch / "articles").open("wb") as store:
        for number, data in enumerate(payloads(_PARTS, _PART_BYTES, _PART_BYTES), start=1):
            whole.update(data)
            crc32, name = zlib.crc32(data, crc32), f"{number}@example.invalid"
            lines = [
                f"220 0 <{name}>",
                f'Subject: "data.bin" yEnc ({number}/{_PARTS})',
                f"Message-ID: <{name}>",
                "",
                f"=ybegin part={number} line=128 size={_PARTS * _PART_BYTES} name=data.bin",
                f"=ypart begin={(number - 1) * _PART_BYTES + 1} end={number * _PART_BYTES}",
            ]
            end = f"=yend size={len(data)} part={number} pcrc32={zlib.crc32(data):08x}"
            end += f" crc32={crc32:08x}" * (number == _PARTS)
            encoded = sabctools.yenc_encode(data)[0]
            reply = b"\r\n".join([*map(str.encode, lines), encoded, end.encode(), b".\r\n"])
            index[f"<{name}>".encode()] = store.tell(), store.write(reply)
            segments.append(f'<segment bytes="{len(reply)}" number="{number}">{name}</segment>')
    (scratch / "post.nzb").write_text(
        f'<nzb><file subject="data.bin (1/{_PARTS})"><segments>{"".join(segments)}</segments>'
        "</file></nzb>"
    )
    return index, whole.hexdigest()


@contextmanager
def _spool(store: Path, index: Index) -> Iterator[str]:
    """In a process of its own, so that neither its time nor its lock is the client's."""
    context = multiprocessing.get_context("fork")
    here, there = context.Pipe()
    process = context.Process(target=_serve, args=(store, index, there), daemon=True)
    process.start()
    try:
        yield here.recv()
    finally:
        process.terminate()
        process.join()


def _serve(store: Path, index: Index, parent: Connection) -> None:
    def converse(connection: socket.socket) -> None:
        connection.sendall(b"201 ready\r\n")
        with connection.makefile("rb") as commands, store.open("rb") as file:
            for verb, *arguments in map(bytes.split, commands):
                if verb == b"ARTICLE":
                    connection.sendfile(file, *index[arguments[0]])
                else:
                    connection.sendall(b"205 bye\r\n" if verb == b"QUIT" else b"201 ready\r\n")

    listener = listen("127.0.0.1")
    with serve_tcp(listener, converse):
        parent.send(url_of("nntp", listener))
        parent.recv()
