"""What a command hands back, for the command line to print as text or as JSON."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Output:
    """A command's result: `document` goes out under `--json`, and `text` otherwise."""

    document: object
    text: str
    exit_code: int = 0
