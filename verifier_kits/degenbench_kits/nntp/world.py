"""The spools, on real sockets."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import BinaryIO

from degenbench.kit import LiveWorld, Site, listen, serve_tcp, url_of
from degenbench_kits.nntp import files
from degenbench_kits.nntp.log import Request, writing_log
from degenbench_kits.nntp.session import Reply, Session, Spool

_LONGEST_COMMAND = 512
_LONGEST_VERB = 20


@contextmanager
def spools(site: Site) -> Iterator[LiveWorld]:
    """Serve each spool on a port of its own."""
    held = site.task.read_model(files.SPOOLS, files.Spools).articles
    with ExitStack() as stack:
        store = stack.enter_context((site.task.path / files.ARTICLES).open("rb"))
        log = stack.enter_context(writing_log(site.observed))
        endpoints = {}
        for name, articles in held.items():
            spool = Spool(articles, lambda offset, size: os.pread(store.fileno(), size, offset))
            listener = listen(site.host)
            endpoints[name] = url_of("nntp", listener)
            stack.enter_context(serve_tcp(listener, partial(_converse, name, spool, log)))
        yield LiveWorld(endpoints=endpoints)


def _converse(
    name: str, spool: Spool, log: Callable[[Request], bool], connection: socket.socket
) -> None:
    session = Session(spool)
    connection.sendall(f"201 {name}.demo.invalid ready, posting prohibited\r\n".encode())
    with connection.makefile("rb") as incoming:
        for line in _lines(incoming):
            verb, *arguments = line.decode("latin-1").split() or [""]
            verb = verb.upper()[:_LONGEST_VERB]
            if line.endswith(b"\n"):
                reply = session.answer(verb, arguments)
            else:
                reply = Reply("501 command line too long")
            if not log(Request(name, verb, reply.message_id, reply.status)):
                reply = Reply("400 too many requests")
            block = b"" if reply.block is None else reply.block + b".\r\n"
            connection.sendall(reply.status.encode() + b"\r\n" + block)
            if reply.status.startswith(("205", "400")):
                return


def _lines(incoming: BinaryIO) -> Iterator[bytes]:
    """Whole lines; of one that is too long only the start, without a line break."""
    while line := incoming.readline(_LONGEST_COMMAND):
        rest = line
        while not rest.endswith(b"\n"):
            if not (rest := incoming.readline(1 << 16)):
                return
        yield line
