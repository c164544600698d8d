"""The descriptors through which the world watches and reads a live network from outside.

A solver administers its sandbox: it can mount over any program, rename any node and kill any
process there. So nothing that bears on a verdict runs in the sandbox once the solver has started.
"""

import marshal
import os
import signal
import socket
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from degenbench import Unavailable
from degenbench.kit import SYSTEM_PATH, Room
from degenbench_kits.network.shared.state import Flow, Network
from degenbench_kits.network.world import lab

_MOST_DESCRIPTORS = 253
# Each is a second at most, however long the machine pauses. Reading takes less than one.
_MOST_WAITS = 300

_has_read = threading.Event()
"""Set once this process has found that the machine can read a network back."""


@dataclass(frozen=True)
class Handles:
    """Open descriptors of a live network's namespaces, taken before the solver starts.

    The final state is read through them, so that nothing in the sandbox can lead the reader to
    another network. They keep the network in being, even if its sandbox has ended.
    """

    user_namespace: int
    mounts: int
    """The solver's mount namespace."""
    root: int
    """The solver's `/`."""
    first_mounts: int
    """That namespace as it was before the solver."""
    taps: Mapping[str, int]
    """A packet socket on all the interfaces of each node, which also leads to its namespace."""


@contextmanager
def built(sandbox: Room, network: Network, flows: Sequence[Flow]) -> Iterator[Handles]:
    """Build a network of our own making, with a server for each flow, before a solver starts."""
    with handed_over(sandbox, lab.building(network, flows), list(network.nodes)) as handles:
        yield handles


@contextmanager
def handed_over(
    sandbox: Room, steps: Mapping[str, object], nodes: list[str], helpers: Sequence[str] = ()
) -> Iterator[Handles]:
    """Run the steps that build a network, and take handles on it, with a tap on these nodes."""
    argv, request = lab.program({**steps, "handover": nodes}, helpers)
    with ExitStack() as stack:
        ours, theirs = map(stack.enter_context, socket.socketpair())
        # That of the largest variant takes less than half of the socket's buffer.
        ours.sendall(request)
        ours.shutdown(socket.SHUT_WR)
        with theirs:
            sandbox.run(argv, streams=theirs.fileno(), seconds=lab.SECONDS)
        said, descriptors, _, _ = socket.recv_fds(ours, 1 << 16, _MOST_DESCRIPTORS)
        stack.callback(_close, descriptors)
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        if len(descriptors) != 4 + len(nodes):
            cause = lab.last_line(said) or "too many files are open"
            raise Unavailable(f"cannot build and watch the network: {cause}; {lab.KERNEL_CURE}")
        user_namespace, mounts, root, first_mounts, *rest = descriptors
        taps = dict(zip(nodes, rest, strict=True))
        handles = Handles(user_namespace, mounts, root, first_mounts, taps)
        # A machine that cannot read the network should say so before a solver has worked.
        if not _has_read.is_set():
            _read(handles, {"wiring": {}})
            _has_read.set()
        yield handles


def _close(descriptors: list[int]) -> None:
    # Side by side, because the kernel waits out a grace period for each packet socket.
    with ThreadPoolExecutor(_MOST_DESCRIPTORS) as threads:
        list(threads.map(os.close, descriptors))


def read_back(handles: Handles, network: Network) -> object:
    """The present state of the network, whatever was done to it."""
    wiring = {
        name: {interface: end.peer for interface, end in node.interfaces.items()}
        for name, node in network.nodes.items()
    }
    return _read(handles, {"wiring": wiring})


def read_files(handles: Handles, paths: Mapping[str, Mapping[str, str]]) -> object:
    """The files of each router as the solver's commands see them, by the names in `paths`."""
    return _read(handles, {"files": paths})


def _read(handles: Handles, wanted: Mapping[str, object]) -> object:
    namespaces = {
        "user": handles.user_namespace,
        "mounts": handles.first_mounts,
        "root": handles.root,
    }
    steps = {"snapshot": {**namespaces, "taps": handles.taps, **wanted}}
    argv, request = lab.program(steps, helpers=["nsenter"])
    libraries = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
    with subprocess.Popen(
        argv,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pass_fds=[*namespaces.values(), *handles.taps.values()],
        env={"PATH": SYSTEM_PATH, "LANG": "C.UTF-8", **libraries},
        start_new_session=True,
    ) as reader:
        printed = _await(reader, request)
    if printed is None:
        return {"unreadable": "the settings are too many, or do not stop changing"}
    if reader.returncode:
        cause = lab.last_line(printed[1]) or f"exit code {reader.returncode}"
        raise Unavailable(f"cannot read the network back, which needs Linux 5.6 or later: {cause}")
    return marshal.loads(printed[0])[0]


def _await(reader: "subprocess.Popen[bytes]", request: bytes) -> tuple[bytes, bytes] | None:
    try:
        for wait in range(_MOST_WAITS):
            with suppress(subprocess.TimeoutExpired):
                return reader.communicate(None if wait else request, timeout=1)
        return None
    finally:
        if reader.returncode is None:
            os.killpg(reader.pid, signal.SIGKILL)
