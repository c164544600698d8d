"""Building and probing a network, by sending the programs in `inside/` into a sandbox."""

import marshal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import resources
from pathlib import Path
from types import CodeType

from degenbench import Ended, Sandbox, Unavailable
from degenbench.kit import SYSTEM_PATH, Mismatch, Need, Room, open_room, scratch_folder
from degenbench_kits.network.shared.state import Flow, Network

SECONDS = 120
KERNEL_CURE = (
    "the kernel needs veth, policy routing, nftables and packet sockets"
    " (modprobe -a veth nf_tables af_packet), and for a mesh IPv6, NAT, bridges and VXLAN"
)
# Loads the modules in its input as a package, and writes what the steps return. Both ends are this
# very Python and our own code, so marshal will do, and nothing is compiled or imported to start.
_BOOT = """
import marshal, os, sys
modules, steps = marshal.loads(sys.stdin.buffer.read())
for name, code in modules.items():
    module = sys.modules["lab." + name] = type(sys)("lab." + name)
    module.__package__ = "lab"
    exec(code, vars(module))
results = [sys.modules["lab." + name].main(request) for name, request in steps]
sys.stdout.buffer.write(marshal.dumps(results))
sys.stdout.flush()
os._exit(0)
"""

# An ordinary user's PATH lacks the sbin folders, but a sandbox's has them.
NEEDS = (
    Need.program("ip", "iproute2", path=SYSTEM_PATH),
    Need.program("nft", "nftables", path=SYSTEM_PATH),
    Need.program("dnsmasq", "dnsmasq-base", path=SYSTEM_PATH),
)


@contextmanager
def open_lab(work: Path, limits: Sandbox, hide: Sequence[Path] = ()) -> Iterator[Room]:
    """An empty sandbox in which a network can be built."""
    for need in NEEDS:
        need.require()
    with open_room(work, limits, role="network_admin", hide=hide) as sandbox:
        yield sandbox


@contextmanager
def known_to_be_sound() -> Iterator[None]:
    """If a network of our own making cannot be built, the machine lacks something."""
    try:
        yield
    except Mismatch as refusal:
        raise Unavailable(f"{refusal.hint}; {KERNEL_CURE}") from refusal


def try_flows(
    network: Network, flows: Sequence[Flow], limits: Sandbox, hide: Sequence[Path] = ()
) -> list[str | None]:
    """Build the network afresh. For each flow, what is wrong with it, or None."""
    probes = [
        {**flow.model_dump(), "host": flow.host or network.nodes[flow.server].address or "0.0.0.0"}
        for flow in flows
    ]
    with scratch_folder() as work, open_lab(work, limits, hide) as sandbox:
        troubles = carry_out(sandbox, {**building(network, flows), "probe": probes})[-1]
    assert isinstance(troubles, list)
    return troubles


def program(steps: Mapping[str, object], helpers: Sequence[str] = ()) -> tuple[list[str], bytes]:
    """The command that runs these programs of `inside/`, each with its request, and its input."""
    modules = {name: _compiled(name) for name in ("nodes", *helpers, *steps)}
    python = Path(sys.executable).parent.resolve() / Path(sys.executable).name
    return [str(python), "-IS", "-c", _BOOT], marshal.dumps([modules, list(steps.items())])


@cache
def _compiled(name: str) -> CodeType:
    source = (resources.files(__package__) / "inside" / f"{name}.py").read_bytes()
    return compile(source, f"{name}.py", "exec")


def last_line(printed: bytes) -> str:
    """Where a program that failed says why."""
    return printed.decode(errors="replace").strip().rpartition("\n")[2]


def building(network: Network, flows: Sequence[Flow]) -> dict[str, object]:
    """The steps that build the network, with a server at the end of each flow."""
    ports = sorted({(flow.server, flow.port) for flow in flows})
    return {"build": network.model_dump(mode="json"), "serve": ports}


def carry_out(
    sandbox: Room, steps: Mapping[str, object], helpers: Sequence[str] = ()
) -> list[object]:
    """What each step returns. Raises `Mismatch` if one fails."""
    argv, request = program(steps, helpers)
    ended = sandbox.run(argv, stdin=request, seconds=SECONDS)
    if ended.returncode:
        raise Mismatch(f"the network cannot be built and tried: {_complaint(ended)}")
    results: list[object] = marshal.loads(ended.stdout)
    return results


def _complaint(ended: Ended) -> str:
    if ended.exceeded:
        return f"it passed its limit on {ended.exceeded}"
    return last_line(ended.stderr) or f"exit code {ended.returncode}"
