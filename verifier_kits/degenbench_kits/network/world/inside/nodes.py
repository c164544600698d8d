"""What all the programs share: where a node's files are, and how to act as that node."""

import ctypes
import os
import subprocess
import zlib

CLONE_NEWNS, CLONE_NEWNET = 0x20000, 0x40000000
PAYLOAD = bytes(range(251)) * 400
"""The large body: about seventy full packets."""


class Refused(Exception):
    """A tool or the kernel did not take a setting."""


def libc(name: str, *arguments: int | bytes | None) -> None:
    """Make a system call that Python 3.11 has no function for."""
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


def enter(node: str) -> None:
    """Move this thread into a node. The sockets and processes that it makes stay there."""
    with open(os.open(f"/run/netns/{node}", os.O_RDONLY | os.O_NONBLOCK)) as namespace:
        libc("setns", namespace.fileno(), CLONE_NEWNET)


def run(*argv: str, lines: list[str] | None = None) -> str:
    """The output of a tool, given lines for its input."""
    text = "".join(f"{line}\n" for line in lines or ())
    ended = subprocess.run(argv, input=text, capture_output=True, text=True, errors="replace")
    if ended.returncode:
        complaint = ended.stderr.strip().splitlines() or [f"exit code {ended.returncode}"]
        # In a batch, ip names the line that it stopped at by its number.
        _, _, number = complaint[-1].partition("Command failed -:")
        culprit = f" ({lines[int(number) - 1]})" if lines and number.isdigit() else ""
        raise Refused(f"{argv[0]}: {complaint[0]}{culprit}")
    return ended.stdout


def receipt(upload: bytes) -> bytes:
    """What a server answers to an upload."""
    return f"{len(upload)} bytes, CRC-32 {zlib.crc32(upload):08x}\n".encode()


def files_of(node: str) -> dict[str, str]:
    """Where three of a node's lists are kept. `ip netns exec` shows the first two in /etc."""
    return {
        "resolver": f"/etc/netns/{node}/resolv.conf",
        "hosts": f"/etc/netns/{node}/hosts",
        "zone": f"/etc/dnsmasq/{node}.hosts",
    }
