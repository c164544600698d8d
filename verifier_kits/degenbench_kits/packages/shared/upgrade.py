"""The documents of a task whose machine lost power in the middle of an upgrade."""

import hashlib
import re
from collections.abc import Mapping
from typing import Literal

from degenbench import Task
from degenbench.kit import Document, Value
from degenbench_kits.packages.shared.files import DATABASE, MARKS, Built, Versions, is_below

UPGRADE = "private/upgrade.json"
UPGRADE_CAPTURED = ("etc", "usr", "var/lib")
DIVERSIONS = f"{DATABASE}/diversions"
NATIVE, FOREIGN = "amd64", "i386"
LOCAL = ":"
"""Stands for the administrator in dpkg's list of diversions."""

UpgradeFault = Literal[
    "half_migrated",
    "unlogged_table",
    "helper_dropped",
    "silent_skip",
    "missed_guard",
    "repeated_conversion",
    "early_conversion",
    "unpack_order",
    "summer_time",
    "overwritten_edit",
    "stale_backup",
    "shadowed_setting",
    "revived_fragment",
    "woken_edit",
    "rewritten_edit",
    "changed_unit",
    "changed_count",
    "changed_scope",
    "reused_name",
    "moved_diversion",
    "stale_diversion",
    "lost_trigger",
]
Edits = dict[str, str | None]
"""The text of each file, or None to delete it."""


class UpgradeRequest(Document):
    """What the solver is asked for."""

    at_least: Versions


class Shipped(Built):
    """One build. Its `files` leave out the conffiles."""

    info: dict[str, str]
    """The SHA-256 of each script and list of triggers that dpkg keeps, by its ending."""
    md5sums: tuple[str, ...]


class ServiceTruth(Value):
    """A service as it must end."""

    version: str
    conffile: str
    built_in: dict[str, str]
    settings: dict[str, str]
    tables: dict[str, str]


class Trap(Value):
    """Where a fault shows, and what the obvious course leaves there."""

    check: str
    package: str
    naive: Edits


class UpgradeTruth(Document):
    """What the generator built the machine from. A slot is `name:architecture`."""

    before: Versions
    """By slot."""
    automatic: tuple[str, ...]
    held: tuple[str, ...]
    smallest: Versions
    """One smallest change, by slot."""
    newest: Versions
    """A larger one, which is the best if only the newest providers are considered."""
    built: dict[str, Shipped]
    """By `slot=version`."""
    services: dict[str, ServiceTruth]
    own_files: dict[str, str]
    """The text of each file of the site's that must be in place of a vendor's."""
    retired: dict[str, str]
    """Those that may stay or go, since the vendor's file has moved."""
    registries: tuple[str, ...]
    traps: dict[UpgradeFault, Trap]
    start_digest: str


def is_upgrade(task: Task) -> bool:
    """Whether the task is of this kind."""
    return (task.path / UPGRADE).exists()


def slot_of(name: str, architecture: str) -> str:
    """What can be installed at one version at a time. `all` counts as the native architecture."""
    return f"{name}:{NATIVE if architecture == 'all' else architecture}"


def digest_of(files: Mapping[str, bytes]) -> str:
    """Of the files that work on the machine changes. Merely looking leaves empty lock files."""
    digest = hashlib.sha256()
    for path, data in sorted(files.items()):
        is_apts = is_below(path, "var/lib/apt", "etc/apt") and path != MARKS
        if data and is_below(path, *UPGRADE_CAPTURED) and not is_apts:
            digest.update(f"{path} {len(data)}\n".encode(errors="replace") + data)
    return digest.hexdigest()


def settings_in_effect(
    name: str, service: ServiceTruth, files: Mapping[str, bytes]
) -> dict[str, str]:
    """What the service's program prints. It reads its conffile, and then the fragments."""
    is_fragment = re.compile(rf"etc/{re.escape(name)}/conf\.d/[^./][^/]*\.conf").fullmatch
    found = dict(service.built_in)
    for path in (service.conffile, *sorted(filter(is_fragment, files))):
        text = files.get(path, b"").decode(errors="replace")
        pairs = re.findall(r"(?m)^ *(\w+)(?: *= *| +|$)([^ =\n]*)", text)
        found |= {key: value for key, value in pairs if key in found}
    return found


def index_of(registry: str, files: Mapping[str, bytes]) -> bytes:
    """What a registry's trigger derives from the entries that packages ship."""
    entries = (p for p in files if is_below(p, f"usr/share/{registry}") and p.endswith(".entry"))
    return b"".join(files[path] for path in sorted(entries))
