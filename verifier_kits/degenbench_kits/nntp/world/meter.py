"""The quota that all spools and connections of a search share."""

import threading

from degenbench_kits.nntp.shared.search import Quota

_FREE = ("AUTHINFO", "CAPABILITIES", "MODE", "QUIT", "STARTTLS")


class Meter:
    """Counts commands, and the bytes of the blocks that answer them."""

    def __init__(self, quota: Quota) -> None:
        self._requests, self._bytes = quota.requests, quota.bytes
        self._lock = threading.Lock()

    def __str__(self) -> str:
        return f"{self._requests} requests and {self._bytes} bytes left"

    def admits(self, verb: str) -> bool:
        """Charge for a command. False if the quota is spent."""
        if verb in _FREE:
            return True
        with self._lock:
            is_admitted = self._requests > 0 and self._bytes > 0
            self._requests -= is_admitted
            return is_admitted

    def grant(self, verb: str, size: int) -> int:
        """Charge for a block, and return how much of it may be sent."""
        if verb in _FREE:
            return size
        with self._lock:
            granted = min(size, self._bytes)
            self._bytes -= granted
            return granted
