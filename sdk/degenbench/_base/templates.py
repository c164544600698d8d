"""Texts that ship as files, with blanks to fill in."""

import re
from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING

from degenbench._base.errors import DegenbenchError

if TYPE_CHECKING:
    from jinja2 import Template

# Task texts quote programs, in which `${#list[@]}` or `{{.State}}` must stay as it is.
_PLAIN_BRACE = re.compile(r"\{(?=\{(?!\w+\}\})|#|%(?! (?:if|elif|else|endif) ))")


def read_template(package: str, name: str) -> str:
    """The text of a file in a package, as it is."""
    return resources.files(package).joinpath(name).read_text(encoding="utf-8")


def fill_template(package: str, name: str, blanks: Mapping[str, object]) -> str:
    """The text of a file in a package, with each `{{blank}}` and `{% if blank %}` worked out."""
    import jinja2

    try:
        return _compiled(read_template(package, name)).render(blanks)
    except jinja2.TemplateError as error:
        raise DegenbenchError(f"{package}: cannot fill the blanks in {name}: {error}") from error


@cache
def _compiled(text: str) -> "Template":
    import jinja2

    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, keep_trailing_newline=True, trim_blocks=True
    )
    return environment.from_string(_PLAIN_BRACE.sub("{{ '{' }}", text))
