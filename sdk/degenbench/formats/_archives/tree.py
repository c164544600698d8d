"""The tree that extraction would leave, built in memory, where no member can do harm."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from degenbench._base.errors import UsageError
from degenbench.formats._archives.intake import Data, Kind, Member

_MOST_LEVELS = 500
_LONGEST_PATH = 4096
_MOST_HOPS = 40


class LeftOut(Exception):
    """A member has no place in the tree. The message says why."""


@dataclass(slots=True, eq=False)
class Node:
    """A file, a folder or a link. Hard links are one node under several names."""

    kind: Kind = "folder"
    mode: int | None = None
    mtime: int | None = None
    data: Data | None = None
    target: str = ""
    children: dict[str, "Node"] = field(default_factory=dict)

    def walk(self, prefix: str = "") -> Iterator[tuple[str, "Node", str, "Node"]]:
        """The path, the folder, the name and the node of everything below, folders first."""
        pending = [(prefix, self)]
        while pending:
            prefix, folder = pending.pop()
            for name, node in folder.children.items():
                yield prefix + name, folder, name, node
                if node.kind == "folder":
                    pending.append((f"{prefix}{name}/", node))


class Tree:
    """What one archive unpacks to. As on disk, a later member replaces an earlier one."""

    def __init__(self) -> None:
        self.root = Node()
        self.implied_folders = 0
        self.has_links = False
        self._by_name: dict[tuple[str, ...], Node] = {}

    def add(self, member: Member, name: str, link: str) -> None:
        """Place a member under its decoded name, or raise `LeftOut`. A limit refuses them all."""
        steps = _steps(name)
        node = self._by_name[tuple(steps)] = self._node(member, name, link)
        if ".." in steps:
            raise LeftOut("its path has a .. in it")
        if not steps and node.kind == "folder":
            return
        _require_possible(name, steps, node)
        parents = self.resolve(steps[:-1]) if self.has_links else steps[:-1]
        _require_within_limits([*parents, steps[-1]], node.target)
        folder = self._folder(parents)
        self.has_links |= node.kind == "symlink"
        old = folder.children.get(steps[-1])
        if old and old.kind == "folder" == node.kind:
            old.mode, old.mtime = node.mode, node.mtime
        elif old and old.children:
            raise LeftOut("a folder with contents has its name")
        else:
            folder.children[steps[-1]] = node

    def resolve(self, steps: list[str]) -> list[str]:
        """Follow the links in a path, and raise `LeftOut` if it ever leaves the tree."""
        pending, hops = steps[::-1], 0
        trail: list[tuple[str, Node | None]] = [("", self.root)]
        while pending:
            step, folder = pending.pop(), trail[-1][1]
            node = folder.children.get(step) if folder else None
            if step == "..":
                trail.pop()
            elif node and node.kind == "symlink":
                if (hops := hops + 1) > _MOST_HOPS:
                    raise LeftOut("it leads through too many links")
                pending += _steps(node.target)[::-1]
                trail = [] if node.target.startswith("/") else trail
            else:
                trail.append((step, node))
            if not trail:
                raise LeftOut("it leads outside, by a link")
        return [step for step, _ in trail[1:]]

    def _node(self, member: Member, name: str, link: str) -> Node:
        if member.kind == "hardlink":
            node = self._by_name.get(tuple(_steps(link)))
            if node is None or node.kind == "folder":
                raise LeftOut("it is a hard link to no file of the archive")
            node.data = member.data or node.data
            return node
        # Set-id bits would lend the rights of whoever extracts.
        mode = None if member.mode is None else member.mode & 0o777
        if name.endswith("/") and member.data and not member.data.size:
            return Node("folder", mode, member.mtime)
        return Node(member.kind, mode, member.mtime, member.data, link)

    def _folder(self, steps: list[str]) -> Node:
        folder = self.root
        for step in steps:
            if step not in folder.children:
                folder.children[step] = Node()
                self.implied_folders += 1
            folder = folder.children[step]
            if folder.kind != "folder":
                raise LeftOut("it lies below a file")
        return folder


def _steps(path: str) -> list[str]:
    """A leading `/` is dropped, as tar and unzip drop it."""
    return [step for step in path.split("/") if step not in ("", ".")]


def _require_possible(name: str, steps: list[str], node: Node) -> None:
    if node.kind == "special":
        raise LeftOut("it is a device, a FIFO or a socket")
    if not steps or "\0" in name + node.target:
        raise LeftOut("no file can have its name")
    if node.kind == "symlink" and not node.target:
        raise LeftOut("it is a link to nothing")


def _require_within_limits(steps: list[str], target: str) -> None:
    path = "/".join(steps)
    if len(steps) > _MOST_LEVELS:
        raise UsageError(f"{path[:60]}... has more than {_MOST_LEVELS} levels, the limit")
    if len(path) > _LONGEST_PATH or len(target) > _LONGEST_PATH:
        most = f"{_LONGEST_PATH:,} characters"
        raise UsageError(f"{path[:60]}... has a path or a target of more than {most}, the limit")
