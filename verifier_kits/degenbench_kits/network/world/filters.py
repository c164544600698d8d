"""The classic BPF programs by which the kernel chooses the packets for a ring."""

import socket
import struct

Step = tuple[str, int, int, str, str]
"""A label, an operation, its operand, and where to go if it holds and if not. "" is onward."""

_WORD, _BYTE, _HALF_AT_X, _BYTE_AT_X, _LENGTH = 0x20, 0x30, 0x48, 0x50, 0x80
_HEADER_TO_X, _NUMBER_TO_X = 0xB1, 0x01
_IF_EQUAL, _IF_ABOVE, _IF_ANY_BIT, _RETURN = 0x15, 0x25, 0x45, 0x06
_ETHER_TYPE, _IPV4, _IPV6 = 0xFFFFF000, 0x0800, 0x86DD
_SYN_OR_RST, _BGP_PORT, _ECHO_REPLY_6 = 0b110, 179, 129


def symptoms(port: int, larger_than: int) -> list[Step]:
    """DNS, ICMP errors, and for one TCP port SYNs, resets and large segments. Only IPv4."""
    return [
        ("", _WORD, _ETHER_TYPE, "", ""),
        ("", _IF_EQUAL, _IPV4, "", "drop"),
        ("", _HEADER_TO_X, 0, "", ""),
        ("", _BYTE, 9, "", ""),
        ("", _IF_EQUAL, socket.IPPROTO_TCP, "tcp", ""),
        ("", _IF_EQUAL, socket.IPPROTO_UDP, "udp", ""),
        ("", _IF_EQUAL, socket.IPPROTO_ICMP, "", "drop"),
        ("", _BYTE_AT_X, 0, "", ""),
        ("", _IF_EQUAL, 3, "keep", ""),  # Unreachable
        ("", _IF_EQUAL, 11, "keep", "drop"),  # Time exceeded
        ("udp", _HALF_AT_X, 0, "", ""),
        ("", _IF_EQUAL, 53, "keep", ""),
        ("", _HALF_AT_X, 2, "", ""),
        ("", _IF_EQUAL, 53, "keep", "drop"),
        ("tcp", _HALF_AT_X, 0, "", ""),
        ("", _IF_EQUAL, port, "service", ""),
        ("", _HALF_AT_X, 2, "", ""),
        ("", _IF_EQUAL, port, "", "drop"),
        ("service", _BYTE_AT_X, 13, "", ""),
        ("", _IF_ANY_BIT, _SYN_OR_RST, "keep", ""),
        ("", _LENGTH, 0, "", ""),
        ("", _IF_ABOVE, larger_than, "keep", "drop"),
    ]


def probes() -> list[Step]:
    """UDP, ICMP, and TCP's SYNs and resets, without what routers and neighbours tell each other."""
    return [
        ("", _WORD, _ETHER_TYPE, "", ""),
        ("", _IF_EQUAL, _IPV6, "ipv6", ""),
        ("", _IF_EQUAL, _IPV4, "", "drop"),
        ("", _HEADER_TO_X, 0, "", ""),
        ("", _BYTE, 9, "", ""),
        ("", _IF_EQUAL, socket.IPPROTO_ICMP, "keep", "either"),
        ("ipv6", _NUMBER_TO_X, 40, "", ""),
        ("", _BYTE, 6, "", ""),
        ("", _IF_EQUAL, socket.IPPROTO_ICMPV6, "", "either"),
        ("", _BYTE_AT_X, 0, "", ""),
        ("", _IF_ABOVE, _ECHO_REPLY_6, "drop", "keep"),
        ("either", _IF_EQUAL, socket.IPPROTO_UDP, "keep", ""),
        ("", _IF_EQUAL, socket.IPPROTO_TCP, "", "drop"),
        ("", _HALF_AT_X, 0, "", ""),
        ("", _IF_EQUAL, _BGP_PORT, "drop", ""),
        ("", _HALF_AT_X, 2, "", ""),
        ("", _IF_EQUAL, _BGP_PORT, "drop", ""),
        ("", _BYTE_AT_X, 13, "", ""),
        ("", _IF_ANY_BIT, _SYN_OR_RST, "keep", "drop"),
    ]


def assembled(steps: list[Step], kept_bytes: int) -> list[bytes]:
    """The instructions, which end in `keep` and `drop`."""
    steps = [*steps, ("keep", _RETURN, kept_bytes, "", ""), ("drop", _RETURN, 0, "", "")]
    labels = [step[0] for step in steps]
    return [
        struct.pack("HBBI", code, *(labels.index(to) - n if to else 0 for to in jumps), operand)
        for n, (_, code, operand, *jumps) in enumerate(steps, start=1)
    ]
