"""The C source that reads, and at last writes, some revisions. It tells nothing of any other.

In the templates `$name` is a trait of a revision. It becomes a constant if all revisions agree on
it, and else a column of a table. `if ($name) {` keeps only the branches that some revision takes,
and `//? name` keeps its line, or the paragraph under it, only if some revision has the trait.
`@name` is a blank that is the same for all revisions.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from importlib import resources
from string import Template
from typing import get_args

from degenbench_chains.codec.generate.formats import Format, Layout
from degenbench_chains.codec.shared import MOST_RECORDS
from degenbench_chains.codec.variant import Change

_Traits = Mapping[str, int | str]
_CHOICE = re.compile(r"( *)if \(\$(\w+)\) \{")
_STATIC = re.compile(r"^static [^(\[=;]*?(\w+)[(\[]", re.MULTILINE)


def c_template(name: str) -> str:
    """A file of the folder `c/`."""
    return resources.files(__package__).joinpath("c").joinpath(name).read_text(encoding="utf-8")


def source_of(formats: Sequence[Format], encoded: Sequence[Format] = ()) -> str:
    """`decode` for consecutive revisions, and `encode` for those of them that are `encoded`."""
    rows = [_traits(form, len(formats) > 1) for form in formats]
    lines = [*_specialised(c_template("decoder.c").split("\n"), rows)]
    if encoded:
        written = [rows[formats.index(form)] for form in encoded]
        lines += _specialised(c_template("encoder.c").split("\n"), written)
    text = _without_unused(_filled_in("\n".join(lines), _constants(formats)))
    columns = list(dict.fromkeys(re.findall(r"format->(\w+)", text)))
    table = {
        "columns": "\n    ".join(_column(name, rows) for name in columns),
        "rows": "\n    ".join(_row(columns, row) for row in rows),
    }
    return _filled_in(text, table)


def record_struct(layout: Layout) -> str:
    """The declaration of `struct record`."""
    *numbers, name = layout.members
    lines = [f"{'u' * (not m.is_signed)}int{8 * m.width}_t {m.name};" for m in numbers]
    return "\n    ".join(["struct record {", *lines, f"char name[{name.width}];"]) + "\n};"


def _filled_in(text: str, blanks: Mapping[str, object]) -> str:
    return re.sub(r"@(\w+)", lambda match: str(blanks.get(match[1], match[0])), text)


def _constants(formats: Sequence[Format]) -> dict[str, object]:
    """No revision takes a change back, so the newest has all."""
    newest, layout = formats[-1], formats[-1].layout
    numbers, trend = layout.members[:-1], ", reader->trend" * newest.has("trends")
    predicts = newest.has("deltas") or newest.has("masks")
    return {
        "first_revision": formats[0].revision,
        "newest_revision": newest.revision,
        "most_records": MOST_RECORDS,
        "packed": ", PACKED" * newest.has("bits"),
        "trend_parameter": ", int trend" * newest.has("trends"),
        "trend_argument": trend,
        "written_trend": trend.replace("reader", "writer"),
        "starting_record": f"predict(reader->records, reader->done{trend})" if predicts else "{0}",
        "record_struct": record_struct(layout),
        "context_words": ", ".join(layout.context),
        "magic": layout.magic.decode(),
        "name_bytes": layout.name_bytes,
        "packed_bytes": layout.packed_bytes,
        "small_count": len(layout.small),
        "member_names": ", ".join(member.name.upper() for member in numbers),
        "members": "\n    ".join(
            f"{{offsetof(struct record, {m.name}), {m.width}, {m.is_signed:d}, {m.bits}}},"
            for m in numbers
        ),
    }


def _traits(form: Format, is_one_of_several: bool) -> _Traits:
    names = [*(member.name.upper() for member in form.layout.members), "PACKED"]

    def listed(indices: Sequence[int]) -> str:
        return f"(const uint8_t[]){{{', '.join(names[index] for index in indices)}}}"

    traits = {name: value for name, value in asdict(form).items() if isinstance(value, int)}
    more: dict[str, int | str] = {
        **{change: form.has(change) for change in get_args(Change)},
        **{f"{name}_error": code for name, code in form.errors.items()},
        **{f"{name}_kind": code for name, code in form.kinds.items()},
        **{f"shortest_{name}": length for name, length in form.shortest.items()},
        **{kind: form.summing[0] == kind for kind in ("rotates", "multiplies")},
        "several": is_one_of_several,
        "loose_bits": not form.has("bits"),
        "items": form.has_items,
        "fields": listed(form.fields),
        "field_count": len(form.fields),
        "low_group_first": form.group_order == "low",
        "offsets_groups": form.group_order == "offset",
        "predicted": sum(1 << index for index in form.differences),
        "packing": listed(form.packing),
        "sum_constant": form.summing[1],
    }
    return traits | more


def _specialised(lines: Sequence[str], rows: Sequence[_Traits]) -> Iterator[str]:
    at = 0
    while at < len(lines):
        line, _, needed = lines[at].partition(" //? ")
        if choice := _CHOICE.fullmatch(line):
            indent, name = choice.groups()
            end = lines.index(f"{indent}}}", at)
            middle = next((n for n in range(at, end) if lines[n] == f"{indent}}} else {{"), end)
            yield from _choice(indent, name, lines[at + 1 : middle], lines[middle + 1 : end], rows)
            at = end
        elif line.startswith("//? "):
            # Until the next blank line, only the revisions with that trait matter.
            end = lines.index("", at)
            having = [row for row in rows if row[line[4:]]]
            yield from _specialised(lines[at + 1 : end + 1], having) if having else ()
            at = end
        elif having := [row for row in rows if not needed or row[needed]]:
            yield _with_traits(line, having)
        at += 1


def _choice(
    indent: str, name: str, then: Sequence[str], otherwise: Sequence[str], rows: Sequence[_Traits]
) -> Iterator[str]:
    having, lacking = ([row for row in rows if bool(row[name]) == wanted] for wanted in (1, 0))
    first = [*_specialised(then, having)] if having else []
    second = [*_specialised(otherwise, lacking)] if lacking else []
    if not (having and lacking):
        yield from (line.removeprefix("    ") for line in first + second)
    elif first or second:
        yield f"{indent}if ({'!' * (not first)}format->{name}) {{"
        yield from [*first, f"{indent}}} else {{", *second] if first and second else first + second
        yield f"{indent}}}"


def _with_traits(line: str, rows: Sequence[_Traits]) -> str:
    template, blanks = Template(line), {}
    for name in template.get_identifiers():
        is_constant = all(row[name] == rows[0][name] for row in rows)
        blanks[name] = _literal(rows[0][name]) if is_constant else f"format->{name}"
    return template.substitute(blanks)


def _without_unused(text: str) -> str:
    """Drops each paragraph that defines something static which nothing else names."""
    kept: list[str] = []
    for paragraph in reversed(text.split("\n\n")):
        static = _STATIC.search(paragraph)
        if not static or re.search(rf"\b{static[1]}[(\[]", "\n".join(kept)):
            kept.append(paragraph)
    return "\n\n".join(reversed(kept))


def _column(name: str, rows: Sequence[_Traits]) -> str:
    return f"const uint8_t *{name};" if isinstance(rows[0][name], str) else f"int {name};"


def _row(columns: Sequence[str], row: _Traits) -> str:
    cells = (f"        .{name} = {_literal(row[name])},\n" for name in columns if row[name])
    return "{\n" + "".join(cells) + "    },"


def _literal(value: int | str) -> str:
    return value if isinstance(value, str) else f"{value:d}"
