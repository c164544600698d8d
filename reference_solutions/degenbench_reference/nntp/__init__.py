"""The oracle of the `nntp` family."""

from degenbench.kit import Oracle
from degenbench_reference.nntp.decode import decode
from degenbench_reference.nntp.delivery import Delivery
from degenbench_reference.nntp.exchange import Exchange
from degenbench_reference.nntp.fetch import fetch
from degenbench_reference.nntp.find import PostedFile, find
from degenbench_reference.nntp.retrieve import PartNotFound, Retrieved, Wanted, retrieve
from degenbench_reference.nntp.server import Server
from degenbench_reference.nntp.solve import servers_of, solve

__all__ = [
    "ORACLE",
    "Delivery",
    "Exchange",
    "PartNotFound",
    "PostedFile",
    "Retrieved",
    "Server",
    "Wanted",
    "decode",
    "fetch",
    "find",
    "retrieve",
    "servers_of",
]

ORACLE = Oracle(solve=solve, version=1)
