"""While $OFFLINE_LOG is set, refuse every look-up or connection beyond loopback, and note it."""

import os
import sys


def _watch(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    if (log := os.environ.get("OFFLINE_LOG")) and host not in (
        None,
        "127.0.0.1",
        "::1",
        "localhost",
    ):
        with open(log, "a") as file:
            print(host, file=file)
        raise OSError(f"tests stay on loopback, and {host} is not on it")


sys.addaudithook(_watch)
