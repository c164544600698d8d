"""Putting a designer's own folder into a delivery."""

import io
import tarfile
from collections.abc import Mapping

from degenbench import FormatError, UsageError, formats
from degenbench.kit import scratch_folder
from degenbench_kits.archive.generate.layers import Layer
from degenbench_kits.archive.generate.unpacking import decompress, records

_BINARY_CPIO = (b"\xc7\x71", b"\x71\xc7")
_CURE = "unpack it there, or remove it"


def nest(material: Mapping[str, bytes], layers: list[Layer], *, has_programs: bool) -> None:
    """The folder goes whole into the innermost archive that can spell any name."""
    in_utf8 = (layer for layer in layers if layer.encoding == "utf-8")
    layer = max(in_utf8, key=lambda layer: layer.prefix.count("/"))
    folder, kept = f"files-{layer.stream.token(10)}", _kept_by_read_archive(material)
    for name, data in material.items():
        if "\\" in name:
            raise UsageError(f"ZIP and 7z take the \\ in {name} for a folder's end; rename it")
        if name not in kept or _holds_an_archive(data) or (has_programs and b"PK\3\4" in data):
            raise UsageError(
                f"{name} in the material is itself an archive, which a solver would unpack; {_CURE}"
            )
        layer.add(layer.keep(layer.file(f"{folder}/{name}", data)))


def _kept_by_read_archive(material: Mapping[str, bytes]) -> set[str]:
    """The names that stay files when nested. It knows more formats than any task has."""
    with scratch_folder() as scratch:
        with tarfile.open(path := scratch / "material.tar", "w", encoding="utf-8") as tar:
            for name, data in material.items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
        try:
            entries = formats.read_archive(path, nested=True).entries
        except (FormatError, UsageError) as error:
            cause = str(error).removeprefix(f"{path}: ")
            raise UsageError(f"the material holds a faulty archive ({cause}); {_CURE}") from error
    return {entry.path for entry in entries if entry.kind == "file"}


def _holds_an_archive(data: bytes) -> bool:
    """The task's rules also cover what `read_archive` keeps: ZIP documents, and binary cpio."""
    try:
        plain = decompress(data)
        is_binary_cpio = plain.startswith(_BINARY_CPIO) and b"TRAILER!!!" in plain
        return is_binary_cpio or bool(records(plain, reads_on=True))
    except Exception:
        # It begins like one, and solvers would differ on what that makes it.
        return True
