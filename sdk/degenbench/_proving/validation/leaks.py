"""Looking for the seed and the kit's secrets in what a solver gets to see."""

import base64
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

_CHUNK = 16 << 20
# Longer secrets are known by their start; a shorter one would turn up by chance once encoded.
_LONGEST_NEEDLE = 4096
_SHORTEST_ENCODED = 8
_UNMISTAKABLE_SEED = 10**8


class LeakFinder:
    """Finds each secret as it is, in hexadecimal and in base64."""

    def __init__(self, seed: int, secrets: Mapping[str, bytes]) -> None:
        self._needles = {
            name: _spellings(value[:_LONGEST_NEEDLE]) for name, value in secrets.items()
        }
        # A small number shows up anywhere by chance, so it counts only when called a seed.
        label = rb"(?<![0-9])" if seed >= _UNMISTAKABLE_SEED else rb"(?i:seed)[\W_]{0,4}0*"
        self._seed = re.compile(label + b"%d(?![0-9])" % seed)

    def in_data(self, data: bytes) -> list[str]:
        """The names of the secrets that `data` shows."""
        found = [name for name, needles in self._needles.items() if any(n in data for n in needles)]
        return [*found, "the seed"] if self._seed.search(data) else found

    def in_file(self, path: Path) -> set[str]:
        """The same of a file, of any size."""
        found, data = set[str](), b""
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                data = data[-2 * _LONGEST_NEEDLE :] + chunk
                found.update(self.in_data(data))
        return found

    def in_folder(self, folder: Path) -> Iterator[str]:
        """A line for each secret in the name or the contents of a file."""
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder.parent)
            found = set(self.in_data(os.fsencode(name)))
            if path.is_file():
                found |= self.in_file(path)
            yield from (f"{secret} shows in {name}" for secret in sorted(found))


def _spellings(secret: bytes) -> list[bytes]:
    if len(secret) < _SHORTEST_ENCODED:
        return [secret] if secret else []
    hexadecimal = secret.hex().encode()
    # Within a longer text, base64 can meet the secret at any of three alignments.
    aligned = (secret[skip:][: (len(secret) - skip) // 3 * 3] for skip in range(3))
    return [secret, hexadecimal, hexadecimal.upper(), *map(base64.b64encode, aligned)]
