"""The spools, on real sockets."""

import errno
import io
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, BinaryIO

from degenbench import Task
from degenbench.kit import LiveWorld, Site, listen, serve_tcp, url_of
from degenbench_kits.nntp.shared import files, search
from degenbench_kits.nntp.shared.log import Request, writing_log
from degenbench_kits.nntp.world.flood import flooded_spool
from degenbench_kits.nntp.world.gate import Gate
from degenbench_kits.nntp.world.meter import Meter
from degenbench_kits.nntp.world.session import Reply
from degenbench_kits.nntp.world.spool import Read, Spool, of_one_group
from degenbench_kits.nntp.world.wiretap import Wiretap

if TYPE_CHECKING:
    import ssl

_LONGEST_COMMAND = 512
_LONGEST_VERB = 20
_TLS_HANDSHAKE = b"\x16"
# Through a relay, a client's next connection can arrive before the end of its last one does.
_SECONDS_FOR_A_SLOT = 3
_SECONDS_TO_LINGER = 5.0


@contextmanager
def spools(site: Site, *, is_listed: bool = True) -> Iterator[LiveWorld]:
    """Serve each spool on a port of its own. An unlisted one answers only to Message-IDs."""
    setup = files.setup_of(site.task)
    if setup.recovery_data or search.ORDER in site.task.files:
        # No solver could succeed without it, and that must not count against one.
        files.PAR2.require()
    context = None
    if setup.has_tls():
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(site.task.path / files.IDENTITY)
        context.num_tickets = 0
    with ExitStack() as stack:
        store = stack.enter_context((site.task.path / files.ARTICLES).open("rb"))
        log = stack.enter_context(writing_log(site.observed))
        endpoints = {}
        held, meter = _stock(site.task, setup, lambda at, size: os.pread(store.fileno(), size, at))
        for name, stocked in held.items():
            spool = stocked if is_listed else stocked._replace(groups={})
            server, listener = _Server(name, spool, setup, context, log, meter), listen(site.host)
            endpoints[name] = url_of(server.scheme, listener)
            stack.enter_context(serve_tcp(listener, server.serve))
        yield LiveWorld(endpoints=endpoints)


def _stock(task: Task, setup: files.Setup, read: Read) -> tuple[dict[str, Spool], Meter | None]:
    """What each spool holds, and for a search the meter that they share."""
    if search.ORDER in task.files:
        quota = task.read_model(search.ORDER, search.Order).quota
        carried = task.read_model(search.GROUPS, search.Groups)
        flooded = {name: flooded_spool(name, carried, read, quota.bytes) for name in setup.access}
        return flooded, Meter(quota)
    held = {}
    for name, articles in task.read_model(files.SPOOLS, files.Spools).articles.items():
        mix_ups = {asked: setup.mistaken_for[asked] for asked in setup.having("misdelivered", name)}
        held[name] = of_one_group(articles, read, mix_ups)
    return held, None


class _Server:
    """What the connections to one spool share."""

    def __init__(
        self,
        name: str,
        spool: Spool,
        setup: files.Setup,
        context: "ssl.SSLContext | None",
        log: Callable[[Request], bool],
        meter: Meter | None,
    ) -> None:
        self._meter = meter
        self._name = name
        self._spool = spool
        self._access = setup.access.get(name, files.Access())
        self._context = context
        self._log = log
        self._guarded = setup.guarded_passwords()
        self._exposed: set[str] = set()
        self._yet_to_drop: dict[str | None, bool] = dict.fromkeys(
            setup.having("dropped", name), True
        )
        limit = self._access.connections
        self._slots = threading.Semaphore(limit) if limit else None
        self.scheme = "nntps" if self._access.tls == "implicit" else "nntp"

    def serve(self, connection: socket.socket) -> None:
        tap = Wiretap(connection, self._guarded, self._note_exposure)
        try:
            with ExitStack() as stack:
                self._admit(connection, tap, stack)
        except OSError as error:
            # ssl is loaded only for tasks with TLS. What it raises is the client's doing.
            if type(error).__module__ != "ssl" and error.errno != errno.ENOTCONN:
                raise
        _linger(connection, tap)

    def _note_exposure(self, owner: str) -> None:
        if owner not in self._exposed:
            self._exposed.add(owner)
            self._log(Request(self._name, "", None, "", exposes=owner))

    def _admit(self, connection: socket.socket, tap: Wiretap, stack: ExitStack) -> None:
        gate, channel = Gate(self._spool, self._access), connection
        if self._access.tls == "implicit" and _starts_tls(connection):
            channel = self._secure(connection, gate, stack)
        if self._slots:
            # In steps, so that a pause of the machine uses up only one of them.
            if not any(self._slots.acquire(timeout=_SECONDS_FOR_A_SLOT / 30) for _ in range(30)):
                channel.sendall(b"400 too many connections\r\n")
                return
            stack.callback(self._slots.release)
        if gate.is_secure or self._access.tls != "implicit":
            left = f"; {self._meter}" if self._meter else ""
            greeting = f"201 {self._name}.demo.invalid ready, posting prohibited{left}\r\n"
            channel.sendall(greeting.encode())
        if self._converse(channel, gate, tap) == "382" and _starts_tls(connection):
            self._converse(self._secure(connection, gate, stack), gate, tap)

    def _secure(self, connection: socket.socket, gate: Gate, stack: ExitStack) -> socket.socket:
        assert self._context
        # Wrapping takes a socket over, and the original must stay for the world to shut down.
        channel = self._context.wrap_socket(
            connection.dup(), server_side=True, do_handshake_on_connect=False
        )
        stack.enter_context(channel).do_handshake()
        stack.callback(_end_tls, channel)
        gate.secure()
        return channel

    def _converse(self, channel: socket.socket, gate: Gate, tap: Wiretap) -> str | None:
        """Returns the code of the reply that ended it, if one did."""
        with channel.makefile("rb") if gate.is_secure else io.BufferedReader(tap) as incoming:
            for line in _lines(incoming):
                verb, *arguments = line.decode("latin-1").split() or [""]
                verb = verb.upper()[:_LONGEST_VERB]
                if self._meter and not self._meter.admits(verb):
                    reply = Reply("502 your quota is spent")
                elif line.endswith(b"\n"):
                    reply = gate.answer(verb, arguments)
                else:
                    reply = Reply("501 command line too long")
                code = reply.status[:3]
                block = b"" if reply.block is None else reply.block + b".\r\n"
                sent = self._meter.grant(verb, len(block)) if self._meter else len(block)
                if code in ("220", "222") and self._yet_to_drop.pop(reply.message_id, False):
                    sent //= 2
                is_cut = sent < len(block)
                request = Request(self._name, verb, reply.message_id, reply.status, is_cut)
                if not self._log(request):
                    reply, code, sent = Reply("400 too many requests"), "400", 0
                channel.sendall(reply.status.encode() + b"\r\n" + block[:sent])
                if is_cut or code in ("205", "382", "400"):
                    return code
        return None


def _starts_tls(connection: socket.socket) -> bool:
    return connection.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE


def _lines(incoming: BinaryIO) -> Iterator[bytes]:
    """Whole lines; of one that is too long only the start, without a line break."""
    while line := incoming.readline(_LONGEST_COMMAND):
        rest = line
        while not rest.endswith(b"\n"):
            if not (rest := incoming.readline(1 << 16)):
                return
        yield line


def _end_tls(channel: "ssl.SSLSocket") -> None:
    """Say so, since strict clients take a bare close for an error, but wait for no answer."""
    channel.setblocking(False)
    with suppress(OSError):
        channel.unwrap()


def _linger(connection: socket.socket, tap: Wiretap) -> None:
    """Closing with commands unread would reset the connection, and destroy replies in transit."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_WR)
        connection.settimeout(_SECONDS_TO_LINGER)
        buffer = bytearray(1 << 16)
        while tap.readinto(buffer):
            pass
