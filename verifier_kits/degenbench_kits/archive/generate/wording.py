"""The parts of the instruction that a task has only if its archives bear them out."""

from collections.abc import Collection, Iterable, Sequence

from degenbench_kits.archive.generate.layers import Layer

EXTRACTOR_RULES = frozenset({"misnamed", "joined", "repeat", "outside_link", "symlink", "hardlink"})
"""Those that the unseen delivery may need, whatever the given one holds."""

_FORMS = {"tar": "TAR", "pax": "TAR", "zip": "ZIP", "7z": "7z", "cpio": "cpio"}
_UNICODE = {"7z": "in 7z", "pax": "in pax headers", "zip": "with ZIP's UTF-8 flag"}
_RULES = {
    "misnamed": " Its name does not matter.",
    "zeros": " with at least one member",
    "compressed_log": ", also a compressed one that holds no archive",
    "joined": "\n- Every member in a TAR file counts, up to the file's last byte.",
    "decomposed": (
        "\n- Do not normalise: a decomposed name (NFD) stays decomposed, and names that differ only"
        " in that\n  way are different files."
    ),
    "provable": (
        "\n  - `known_names` are true names of files, without folders. An archive that has such a"
        " name when it\n    is read in one of the encodings is in that encoding;"
    ),
    "repeat": (
        "\n- Of several members with one path, the last in the archive replaces the others,"
        " whatever their\n  times."
    ),
    "over_link": "\n- A later member also replaces one of another kind.",
    "absolute": (
        "\n- Drop the `/` from the start of an absolute path, and unpack the member under what"
        " remains."
    ),
    "dot_dot": (
        "\n- Leave out a member that has `..` as a step of its path."
        "\n- Let no member escape, at any time: wherever you unpack an archive, even for a first"
        " look, nothing\n  may be written to the place outside that folder to which a member's path"
        " leads. Your working\n  directory and your other folders are watched, and tidying up"
        " afterwards does not undo an escape.\n  Saving such a member under a safe name while you"
        " work is no escape."
    ),
    "outside_link": (
        "\n- Leave out a symbolic link that leads outside the folder of its own archive."
    ),
    "below_link": "\n- Leave out every member whose path goes through a link that leads outside.",
    "symlink": "\n- Create the symbolic links that stay inside, with their targets as stored.",
    "hardlink": "\n- Names that an archive records as hard links must be hard links to one file.",
    "zip": " In a\n  ZIP, the time that counts is the extended timestamp (extra field 0x5455).",
}


def blanks_for(
    layers: Sequence[Layer], present: Collection[str], *, has_exports: bool
) -> dict[str, str]:
    """`present` has the kinds of trap that the task has."""
    forms = {layer.form for layer in layers}
    used = {compression for layer in layers for compression in layer.wrappers}
    if "zip" in present:
        forms.add("zip")
    if has_exports:
        forms.add("pax")
        used.add("gzip")
    often = ", even several times," if any(layer.wrappers[1:] for layer in layers) else ""
    compressed = f" It may be compressed{often} with\n  {_listed(sorted(used), 'or')}."
    unicode = _listed((text for form, text in _UNICODE.items() if form in forms), "and")
    return {
        **{name: text if name in present else "" for name, text in _RULES.items()},
        "forms": _listed((word for form, word in _FORMS.items() if form in forms), "or"),
        "compressed": compressed if used else "",
        "unicode": f"Names {unicode} are Unicode. All other" if unicode else "All",
    }


def _listed(words: Iterable[str], joint: str) -> str:
    return f" {joint} ".join(", ".join(dict.fromkeys(words)).rsplit(", ", 1))
