"""Writing the paragraphs of apt's and dpkg's files."""

from collections.abc import Mapping


def stanza(fields: Mapping[str, str]) -> str:
    """A paragraph of a control file. Further lines of a value are indented."""
    folded = {name: value.replace("\n", "\n ") for name, value in fields.items()}
    return "".join(f"{name}: {value}\n".replace(" \n", "\n") for name, value in folded.items())


def pin(package: str, version: str, priority: int) -> str:
    """A paragraph of apt's preferences."""
    return stanza({"Package": package, "Pin": f"version {version}", "Pin-Priority": str(priority)})
