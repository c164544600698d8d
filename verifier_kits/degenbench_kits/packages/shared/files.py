"""The names and shapes of the family's files."""

from typing import Literal

from pydantic import ConfigDict

from degenbench.kit import Document, Value

REQUEST = "public/request.json"
TRUTH = "private/truth.json"
START = "private/start.json"

MACHINE = "machine"
"""The folder of a submission that holds what was captured."""
INCOMPLETE = "incomplete.txt"
"""A file there that says why the capture gave up."""

ROOT = "root"
"""The folder in the solver's own that is the machine's root."""
WORK_MARK = "@WORK@"
"""Stands for the solver's folder in stored files, since that differs from run to run."""
MARKED_ROOT = f"{WORK_MARK}/{ROOT}"

APT = "etc/apt"
KEYRINGS = "usr/share/keyrings"
LISTS = "var/lib/apt/lists"
DATABASE = "var/lib/dpkg"
STATUS = f"{DATABASE}/status"
MARKS = "var/lib/apt/extended_states"
MIRRORS = "srv/mirrors"
KEYS = "srv/keys"
CAPTURED = ("etc", "usr", DATABASE)

Fault = Literal[
    "stray_pin", "hold", "too_new", "virtual_conflict", "stale_index", "rotated_key", "tampered_deb"
]
Versions = dict[str, str]
"""A version for each package's name."""


class Sample(Value):
    """An argument for the target command, and what it must print."""

    argument: str
    prints: str


class Request(Document):
    """What the solver is asked for."""

    install: Versions
    pinned: Versions
    keep: tuple[str, ...]
    vendor_key: str
    command: str
    sample: Sample


class Built(Value):
    """One version of a package as its vendor built it."""

    control: dict[str, str]
    files: dict[str, str]
    """The SHA-256 of each file that it installs."""


class Story(Value):
    """Where the faults lie, and which mirror and key are sound."""

    faults: tuple[Fault, ...]
    culprits: dict[Fault, str]
    """The package that a fault concerns."""
    mirrors: dict[str, str]
    """The name of the `good` mirror, and of a `stale`, `tampered` or `impostor` one."""
    keys: dict[str, str]
    """The file of the `current` key, and of an `impostor`'s."""
    recommended: str | None


class Truth(Document):
    """What the generator built the machine from."""

    graph: Versions
    before: Versions
    held: tuple[str, ...]
    """The packages to keep that are on hold."""
    built: dict[str, Built]
    """By `name=version`."""
    fingerprints: tuple[str, ...]
    """The keys that may be trusted."""
    probe: Sample
    story: Story
    strict_settings: bool = False
    """Whether the instruction lists the settings that may change, and asks for every index."""


class Start(Document):
    """The machine's files before the solver begins."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    files: dict[str, bytes]


def is_below(path: str, *folders: str) -> bool:
    """Whether `path` lies in any of `folders`."""
    return path.startswith(tuple(f"{folder}/" for folder in folders))


def mode_of(path: str) -> int:
    """The permissions of one of the machine's files."""
    is_script = path.rpartition(".")[2] in ("preinst", "postinst", "postrm")
    return 0o755 if is_script or is_below(path, "usr/bin") else 0o644


def list_path(location: str) -> str:
    """Where apt keeps its copy of the index file at an absolute path."""
    return f"{LISTS}/{as_list_name(location)}"


def as_list_name(path: str) -> str:
    """A path as apt spells it in the name of a list."""
    return path.replace("_", "%5f").replace("/", "_")
