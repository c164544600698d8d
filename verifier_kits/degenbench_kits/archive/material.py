"""Putting a designer's own folder into a delivery."""

from collections.abc import Mapping

from degenbench import UsageError
from degenbench_kits.archive.layers import Layer
from degenbench_kits.archive.unpacking import holds_an_archive


def nest(material: Mapping[str, bytes], layers: list[Layer]) -> None:
    """The folder goes whole into the innermost archive that can spell any name."""
    in_utf8 = (layer for layer in layers if layer.encoding == "utf-8")
    layer = max(in_utf8, key=lambda layer: layer.prefix.count("/"))
    folder = f"files-{layer.stream.token(10)}"
    for name, data in material.items():
        if "\\" in name:
            raise UsageError(f"ZIP and 7z take the \\ in {name} for a folder's end; rename it")
        if holds_an_archive(data):
            raise UsageError(
                f"{name} in the material is itself an archive, which a solver would have to "
                "unpack; unpack it there, or remove it"
            )
        layer.add(layer.keep(layer.file(f"{folder}/{name}", data)))
