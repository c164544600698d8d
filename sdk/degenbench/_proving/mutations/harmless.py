"""Other spellings of a right answer."""

import codecs
import json
import re
from pathlib import Path

from degenbench._proving.mutations import Mutations, writing
from degenbench._proving.mutations.documents import read_document, read_text

_DIGEST = re.compile(r"\b[0-9a-f]{32,128}\b")


def same_json(output: Path) -> Mutations:
    """The same values with other white space and order of keys. Every checker must pass these."""
    if (document := read_document(output)) and document.is_json:
        compact = json.dumps(with_keys_reversed(document.tree), separators=(",", ":"))
        yield "compact", writing(compact.encode())
        windows = _with_crlf(json.dumps(document.tree, indent="\t") + "\n\n")
        yield "bom_crlf", writing(codecs.BOM_UTF8 + windows.encode())


def same_text(output: Path) -> Mutations:
    """Text as another editor or tool would save it. A task may ask for exact bytes instead."""
    if not (text := read_text(output)):
        return
    has_final_newline = text.endswith("\n")
    spellings = {
        "crlf": _with_crlf(text),
        "lf": text.replace("\r\n", "\n"),
        "bom": f"\ufeff{text}",
        "no_final_newline": text.rstrip("\r\n"),
        "final_newline": text if has_final_newline else f"{text}\n",
        "upper_case_hex": _DIGEST.sub(lambda digest: digest[0].upper(), text),
    }
    for name, spelt in spellings.items():
        if spelt != text:
            yield name, writing(spelt.encode())


def _with_crlf(text: str) -> str:
    return re.sub(r"\r?\n", "\r\n", text)


def with_keys_reversed(value: object) -> object:
    """The same JSON value, with the keys of every object in the opposite order."""
    if isinstance(value, dict):
        return {key: with_keys_reversed(item) for key, item in reversed(value.items())}
    return [with_keys_reversed(item) for item in value] if isinstance(value, list) else value
