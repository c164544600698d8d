"""PAR2 recovery data for the parts that no spool has, made by the real program."""

import os
import subprocess
from collections.abc import Sequence
from itertools import count

from degenbench import DegenbenchError
from degenbench.kit import Stream, scratch_folder
from degenbench_kits.nntp.generate.articles import Post
from degenbench_kits.nntp.generate.encoders import Place
from degenbench_kits.nntp.generate.posting import message_id
from degenbench_kits.nntp.shared.files import ARCHIVE, PAR2, PAR2_SETTINGS
from degenbench_kits.nntp.variant import NntpVariant

_BLOCKS_A_PART = 2
_MOST_BLOCKS = 16_384
_SPARE_BLOCKS = 1
_ARTICLE_BYTES = 8192


def version() -> str:
    """As `par2` gives it."""
    return _par2(".", "-V").split()[-1]


def post_recovery_data(
    parts: list[Post], spools: Sequence[str], first: int, variant: NntpVariant, stream: Stream
) -> list[Post]:
    """The index and one volume, in yEnc. `first` numbers the first Message-ID."""
    archive = b"".join(part.data for part in parts)
    block = len(archive) // min(_BLOCKS_A_PART * len(parts), _MOST_BLOCKS)
    block += -block % 4
    lost = {
        index
        for part in parts
        if not part.intact_on(spools)
        for index in range(
            part.place.offset // block, (part.place.offset + len(part.data) - 1) // block + 1
        )
    }
    made = create(ARCHIVE, archive, block, len(lost) + _SPARE_BLOCKS)
    posts, serials, size = [], count(first), max(_ARTICLE_BYTES, _BLOCKS_A_PART * block)
    for name, data in made.items():
        offsets = range(0, len(data), size)
        posts += [
            Post(
                message_id(variant, next(serials), stream),
                f'"{name}" yEnc ({number}/{len(offsets)})',
                data[offset : offset + size],
                Place(name, number, len(offsets), offset, len(data)),
                number,
                "yenc",
                {stream.choice(spools): "lacking"},
            )
            for number, offset in enumerate(offsets, start=1)
        ]
    return posts


def create(name: str, data: bytes, block_size: int, blocks: int) -> dict[str, bytes]:
    """The index and one volume of recovery blocks for a file, by their names."""
    with scratch_folder() as folder:
        (folder / name).write_bytes(data)
        options = ["-q", "-n1", f"-s{block_size}", f"-c{blocks}"]
        _par2(str(folder), "create", *options, "--", f"{name}.par2", name)
        return {path.name: path.read_bytes() for path in sorted(folder.glob("*.par2"))}


def _par2(folder: str, *arguments: str) -> str:
    PAR2.require()
    ended = subprocess.run(
        ["par2", *arguments],
        cwd=folder,
        env={**os.environ, **PAR2_SETTINGS},
        capture_output=True,
        text=True,
        check=False,
    )
    if ended.returncode:
        raise DegenbenchError(f"par2 {arguments[0]} failed: {ended.stderr.strip()}")
    return ended.stdout
