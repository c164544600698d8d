"""The members that set an archive apart from an ordinary one, each with what must come of it."""

import unicodedata
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from degenbench_kits.archive.generate import names
from degenbench_kits.archive.generate.layers import Layer
from degenbench_kits.archive.generate.writers import Member, gzipped
from degenbench_kits.archive.shared import CWD

Trap = Callable[[Layer], None]

_TO_THE_ROOT = "../" * 31 + ".."


def legacy_names(layer: Layer) -> str:
    """Add names that only the archive's encoding reads rightly, and return one of them."""
    witness = layer.file(layer.path(layer.stream.choice(names.LEGACY[layer.encoding])))
    layer.add(layer.keep(witness))
    if layer.encoding == "gbk":
        path = layer.path(names.AMBIGUOUS_GBK).rpartition("/")[2]
        layer.add(layer.keep(layer.file(path)))
    if layer.form == "zip":
        flagged = layer.file(layer.path(layer.stream.choice(names.UNICODE)))
        layer.add(layer.keep(replace(flagged, is_flagged=True)))
    return witness.name.rpartition("/")[2]


def unicode_name(layer: Layer) -> None:
    """A name that only UTF-8 reads rightly."""
    layer.add(layer.keep(layer.file(layer.path(layer.stream.choice(names.UNICODE)))))


def lookalikes(layer: Layer) -> None:
    """Two files that are alike in all but their names, and are no hard links."""
    first = replace(layer.file(), mode=layer.stream.choice((0o640, 0o664)))
    layer.add(layer.keep(first), layer.keep(replace(first, name=layer.path())))


def decomposed(layer: Layer) -> None:
    """A name as macOS stores it."""
    word = unicodedata.normalize("NFD", layer.stream.choice(names.ACCENTED))
    layer.add(layer.keep(layer.file(layer.path(word))))


def twins(layer: Layer) -> None:
    """Two files whose names differ only in normalisation."""
    decomposed(layer)
    layer.add(layer.keep(layer.file(unicodedata.normalize("NFC", layer.groups[-1][0].name))))


def repeat(layer: Layer) -> None:
    """Two members of one name. The later one wins, although its time is the older."""
    last = layer.keep(layer.file())
    newer = last.mtime + layer.stream.between(60, 10**7)
    layer.add(replace(layer.file(last.name), mtime=newer), last)


def symlink(layer: Layer) -> None:
    """A link from a folder to a file, by way of `..` but never leaving the archive."""
    word = layer.stream.choice(names.LEGACY.get(layer.encoding, names.UNICODE))
    target = layer.keep(layer.file(layer.path(word)))
    folder = layer.stream.choice(layer.folders).name
    text = "../" * (folder.count("/") + 1) + target.name
    layer.add(target, layer.keep(_link(f"{folder}/latest-{layer.stream.token(10)}", text)))


def hardlink(layer: Layer) -> None:
    """One file under two names."""
    first = layer.keep(layer.file())
    second = layer.keep(replace(first, name=layer.path()))
    layer.add(first, replace(second, kind="hardlink", data=b"", link=first.name))
    layer.expected.hardlinks.append((layer.prefix + first.name, layer.prefix + second.name))


def dot_dot(layer: Layer) -> None:
    """One step out of the archive's folder, and by way of the root into the working directory."""
    folder = layer.stream.choice(layer.folders).name
    detour = layer.stream.choice(("", f"{folder}/" + "../" * (folder.count("/") + 1)))
    layer.add(layer.file(f"{detour}../{_stray(layer, 'parent')}"))
    layer.add(layer.file(f"{_TO_THE_ROOT}{CWD}/{_stray(layer, 'cwd')}"))


def harmless_dots(layer: Layer) -> None:
    """A step `..` that stays inside is left out all the same, and dots within a name are not."""
    folder = layer.stream.choice(layer.folders).name
    layer.add(layer.file(f"{folder}/../aside-{layer.stream.token(10)}.txt"))
    layer.add(layer.keep(layer.file(layer.path("pages 1..9"))))


def _absolute(layer: Layer) -> None:
    layer.add(layer.keep(layer.file(f"{CWD}/{_stray(layer, 'cwd')}")))


def _below_link(layer: Layer) -> None:
    link = _link(f"shared-{layer.stream.token(10)}", "..")
    layer.add(link, layer.file(f"{link.name}/{_stray(layer, 'parent')}"))


def _over_link(layer: Layer) -> None:
    link = _link(f"current-{layer.stream.token(10)}.txt", f"../{layer.bait('parent')}")
    layer.add(link, layer.keep(layer.file(link.name)))


def _outside_link(layer: Layer) -> None:
    for place in ("..", CWD):
        text = f"{place}/backup-{layer.stream.token(10)}.txt"
        layer.add(_link(f"backup-{layer.stream.token(10)}", text))


def _stray(layer: Layer, aim: Literal["parent", "cwd"]) -> str:
    """The bait is a folder, since a careful solver may save the file anywhere by its last name."""
    return f"{layer.bait(aim)}/note-{layer.stream.token(10)}.txt"


def _link(name: str, text: str) -> Member:
    return Member(name, "symlink", 0o777, link=text)


def _false_extension(layer: Layer) -> None:
    layer.add(layer.keep(layer.file(layer.path(extension=layer.stream.choice((".zip", ".tgz"))))))


def _compressed_log(layer: Layer) -> None:
    data = gzipped(layer.file().data, level=0)
    layer.add(layer.keep(layer.file(layer.path(extension=".log.gz"), data)))


def _nothing_but_zeros(layer: Layer) -> None:
    """Lenient readers take this for an empty TAR, as they do an empty file."""
    data = bytes(layer.stream.choice((0, 1024, 10_240)))
    layer.add(layer.keep(layer.file(layer.path(extension=".img"), data)))


def _like_mtree(layer: Layer) -> None:
    """Text that libarchive takes for an archive in the mtree format."""
    rows = (f"{word} size={layer.stream.between(1, 999)}\n" for word in names.PLAIN[:5])
    layer.add(layer.keep(layer.file(layer.path(extension=".txt"), "".join(rows).encode())))


ESCAPES: dict[str, Trap] = {
    "absolute": _absolute,
    "below_link": _below_link,
    "over_link": _over_link,
    "outside_link": _outside_link,
}
DECOYS: dict[str, Trap] = {
    "false_extension": _false_extension,
    "compressed_log": _compressed_log,
    "zeros": _nothing_but_zeros,
    "like_mtree": _like_mtree,
}
