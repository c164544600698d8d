"""The servers of a mesh, for both versions of IP: HTTP on TCP ports, and an echo on UDP ports."""

import socket

from .nodes import enter
from .serve import keep_serving


def main(services: list[tuple[str, str, int]]) -> None:
    """Listen on each node's port, and return while a child goes on serving."""
    listeners = {}
    for node, protocol, port in services:
        enter(node)
        if protocol == "tcp":
            end = socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)
        else:
            end = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
            end.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1)
            end.bind(("", port))
        listeners[end] = node
    keep_serving(listeners)
