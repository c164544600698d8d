"""Texts that ship as files, with blanks to fill in."""

import re
from collections.abc import Mapping
from importlib import resources

from degenbench._errors import DegenbenchError


def read_template(package: str, name: str) -> str:
    """The text of a file in a package, as it is."""
    return resources.files(package).joinpath(name).read_text(encoding="utf-8")


def fill_template(package: str, name: str, blanks: Mapping[str, str]) -> str:
    """The text of a file in a package, with each `{{name}}` replaced."""
    try:
        return re.sub(
            r"\{\{(\w+)\}\}", lambda blank: blanks[blank[1]], read_template(package, name)
        )
    except KeyError as error:
        raise DegenbenchError(f"{package}: nothing fills the blank {error} in {name}") from error
