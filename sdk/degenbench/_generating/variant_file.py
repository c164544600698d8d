"""How a preset, a variant file and single settings combine, and where a fault in them lies."""

import json
import os
import re
import textwrap
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from degenbench._base.errors import UsageError, unknown
from degenbench._base.stored import first_complaint
from degenbench._base.text import decode_text
from degenbench._generating.material import Material, read_material
from degenbench._model.kit import Kit
from degenbench._model.variant import Variant

_LONGEST_FILE = 1 << 20
_WIDTH = 96


@dataclass(frozen=True)
class Setting:
    """A parameter's value, and where it comes from."""

    value: object
    line: str = ""
    """The file and the line that it stands on, if it comes from a file."""
    folder: Path = Path()
    """Where a relative path in it starts."""

    def error(self, fault: object) -> UsageError:
        """The error for a fault in it, with its line."""
        return UsageError(f"{self.line}: {fault}" if self.line else str(fault))


def read_variant_file(file: Path) -> dict[str, Setting]:
    """The settings in a TOML file, each with its line."""
    try:
        with file.open("rb") as opened:
            data = opened.read(_LONGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"cannot read the variant file {file}: {error.strerror}") from error
    if len(data) > _LONGEST_FILE:
        raise UsageError(f"{file} is no variant file: it has more than {_LONGEST_FILE:,} bytes")
    try:
        text = re.sub(r"\r\n?", "\n", decode_text(data))
        values = tomllib.loads(text)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{file} line {line} is not UTF-8; save the file as such") from error
    except RecursionError as error:
        raise UsageError(f"{file} is nested too deeply") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}; {_cure(text, str(error))}") from error
    return {
        key: Setting(value, _line_of(key, text, file), file.parent) for key, value in values.items()
    }


def choose_variant(
    family: str,
    kit: Kit[Any],
    preset: str | None,
    from_file: Mapping[str, Setting],
    settings: Mapping[str, object] | None,
) -> tuple[str, Variant, Material, Path | None]:
    """Start from a preset, apply a file's settings and then single settings.

    Returns the preset's name, the parameters, the material and where that lies.
    """
    changes = dict(from_file)
    if (meant := changes.pop("family", Setting(family))).value != family:
        raise meant.error(f"this variant is for the family {meant.value}, not for {family}")
    start = changes.pop("preset", Setting(kit.default_preset))
    start = start if preset is None else Setting(preset)
    if (name := str(start.value)) not in kit.presets:
        raise start.error(unknown("preset", name, kit.presets))
    changes |= {key: Setting(value) for key, value in (settings or {}).items()}
    brought = changes.pop("material", None) if kit.material else None
    known = [*type(kit.presets[name]).model_fields, *(["material"] if kit.material else [])]
    for key, setting in changes.items():
        if key == "material" and key not in known:
            raise setting.error(f"the family {family} takes no material")
        if key not in known and isinstance(setting.value, dict):
            raise setting.error(f"a variant has no tables; remove the line [{key}]")
        if key not in known:
            raise setting.error(unknown("parameter", key, [*known, "preset"]))
    variant = _apply(changes, name, kit.presets[name])
    material, place = _material(brought) if brought else ({}, None)
    return name, variant, material, place


def starter(family: str, kit: Kit[Any]) -> str:
    """A variant file that has every parameter, commented out at its default."""
    preset = kit.presets[kit.default_preset]
    blocks = [
        f"# Remove the # before each line that you change, and prove the result with:\n"
        f"#   degenbench validate {family} --variant FILE\n"
        f"# From [low, high] each seed draws a number of its own; a single number is fixed.\n"
        f"family = {as_toml(family)}",
        f"# The values to start from: {', '.join(kit.presets)}.\n"
        f"preset = {as_toml(kit.default_preset)}",
    ]
    fields = type(preset).model_fields
    entries = [(key, fields[key].description or "", value) for key, value in preset]
    if kit.material:
        entries.insert(0, ("material", f"{kit.material} The path starts from this file.", "mine"))
    for key, meaning, value in entries:
        lines = [*textwrap.wrap(meaning, _WIDTH), f"{key} = {as_toml(value)}"]
        if value is None:
            lines[-1] = f"{key} is not set."
        blocks.append("\n".join(f"# {line}" for line in lines))
    return "\n\n".join(blocks)


def as_toml(value: object) -> str:
    """A value as a variant file or `--set` takes it."""
    plain = to_jsonable_python(value, fallback=str)
    if isinstance(plain, dict):
        return "{" + ", ".join(f"{as_toml(k)} = {as_toml(v)}" for k, v in plain.items()) + "}"
    if isinstance(plain, list):
        return f"[{', '.join(map(as_toml, plain))}]"
    return json.dumps(plain, ensure_ascii=False)


def _apply(changes: Mapping[str, Setting], name: str, preset: Variant) -> Variant:
    def attempt(without: str | None) -> Variant | ValidationError:
        values = {key: each.value for key, each in changes.items() if key != without}
        try:
            return type(preset).model_validate({**preset.model_dump(), **values})
        except ValidationError as error:
            return error

    if isinstance(fault := attempt(None), Variant):
        return fault
    if blamed := [key for key in changes if (key,) == fault.errors()[0]["loc"][:1]]:
        # The complaint begins with the parameter's name.
        places = changes[blamed[0]].line
    else:
        # A rule binds several parameters. To blame are those without which it would hold.
        blamed = [key for key in changes if isinstance(attempt(key), Variant)] or [*changes]
        places = ", ".join(changes[key].line or f"setting {key}" for key in blamed)
    usual = {key: getattr(preset, key) for key in blamed}
    cure = ", ".join(
        f"no {key}" if value is None else f"{key} = {as_toml(value)}"
        for key, value in usual.items()
    )
    complaint = f"{first_complaint(fault)}; the preset {name} has {cure}"
    raise UsageError(f"{places}: {complaint}" if places else complaint)


def _material(setting: Setting) -> tuple[Material, Path]:
    if not isinstance(setting.value, str | os.PathLike) or not os.fspath(setting.value):
        raise setting.error('material is the path of a file or a folder, such as "my files"')
    try:
        path = setting.folder / os.path.expanduser(setting.value)
        return read_material(path), path
    except (UsageError, ValueError) as error:
        raise setting.error(error) from error


def _line_of(key: str, text: str, file: Path) -> str:
    found = re.search(rf"""(?m)^[ \t\[]*["']?{re.escape(key)}["']?[ \t]*[=.\]]""", text)
    return f"{file} line {text.count(chr(10), 0, found.start()) + 1}" if found else str(file)


def _cure(text: str, complaint: str) -> str:
    number = re.search(r"at line (\d+)", complaint)
    line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
    if "overwrite" in complaint:
        return "a parameter may be set only once"
    if re.search("[\u2018\u2019\u201c\u201d]", line):
        return 'use straight quotes, as in "text"'
    if "\\" in line:
        return "write paths with /"
    return 'write name = 5, name = [3, 8], name = true or name = "text"'
