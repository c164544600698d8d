"""JUnit XML, as `validate` and `audit` write it."""

from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import Element, indent, tostring

_DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'
_COUNTED_AS = {"failure": "failures", "error": "errors", "skipped": "skipped"}


def junit_text(root: Element) -> str:
    """A `testsuites` element as a file, with the counts filled in."""
    for element in (*root, root):
        tags = Counter(each.tag for each in element.iter())
        element.set("tests", str(tags["testcase"]))
        for tag, attribute in _COUNTED_AS.items():
            element.set(attribute, str(tags[tag]))
    indent(root)
    return f"{_DECLARATION}{tostring(root, encoding='unicode')}\n"


def is_junit_of(name: str, path: Path) -> bool:
    """Whether `junit_text` wrote this file, for a root of that name."""
    start = f'{_DECLARATION}<testsuites name="{name}"'.encode()
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(start)) == start
