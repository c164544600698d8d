import codecs
import csv
import io
import json
import re
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from degenbench import FormatError, UsageError
from degenbench.formats import read_table
from support.workbooks import workbook

RECORDS = [{"id": "01", "name": "Café, large"}, {"id": "2", "name": "two\nlines"}]
PLAIN = 'id,name\n01,"Café, large"\n2,"two\nlines"\n'
SEMICOLONS = 'id;name\r\n01;Café, large\r\n2;"two\nlines"\r\n'
LINES = [json.dumps(record) for record in RECORDS]
COLUMNS = {name: [record[name] for record in RECORDS] for name in ("id", "name")}
ROWS = [list(COLUMNS), *(list(record.values()) for record in RECORDS)]


SAME = {
    "plain.csv": PLAIN,
    "no-extension": PLAIN.rstrip(),
    "old-mac.csv": PLAIN.replace("\n", "\r"),
    "excel.CSV": "\ufeff" + SEMICOLONS + ";\r\n;\r\n",
    "hint.csv": "sep=;\r\n" + SEMICOLONS,
    "title.csv": "Stock list;\r\n;\r\n" + SEMICOLONS,
    "spaces.csv": 'id , name,\n\n01 , "Café, large",\n   \n2, "two\nlines",\n',
    "pandas.csv": ',id,name\n0,01,"Café, large"\n1,2,"two\nlines"\n',
    "quoted.csv": '"id";"name"\n"01";"Café, large"\n"2";"two\nlines"\n',
    "unicode.txt": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "unmarked.csv": PLAIN.encode("utf-16-le"),
    "wide.csv": PLAIN.encode("utf-32"),
    "array.json": "\ufeff" + json.dumps(RECORDS, indent=2).replace("\n", "\r\n"),
    "wrapped.json": json.dumps({"errors": [], "links": [{"to": 1}], "data": RECORDS}),
    "r.csv": '"","id","name"\n"1","01","Café, large"\n"2","2","two\nlines"\n',
    "scrapy.json": "".join(f"[\n{line}\n]" for line in LINES) + "[]",
    "columns.json": json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
    "index.json": json.dumps({1: RECORDS[0], 0: RECORDS[1]}),
    "table.json": json.dumps(
        {
            "schema": {"primaryKey": ["index"]},
            "data": [{"index": n, **r} for n, r in enumerate(RECORDS)],
        }
    ),
    "split.json": json.dumps({"columns": ROWS[0], "index": [0, 1], "data": ROWS[1:]}),
    "lists.json": json.dumps(COLUMNS),
    "book.xlsx": workbook(Stock=ROWS),
    "titled.xlsx": workbook(Notes=[["read me"]], Stock=[["Stock list"], [], *ROWS], _Old=ROWS),
    "indexed.xlsx": workbook(Stock=[[n, *row] for n, row in zip((None, 0, 1), ROWS, strict=True)]),
    "lines.jsonl": "\r\n\r\n".join(LINES),
    "lines.txt": "\n".join(LINES),
    "jq.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
}
REFUSED = {
    "empty.csv": (" \n", "the file is empty"),
    "bare.csv": (",,\n", "no column 'id'|no header"),
    "legacy.csv": (PLAIN.encode("cp1252"), "not utf-8; save it as UTF-8, or name its encoding"),
    "cut.xlsx": (workbook(Stock=ROWS)[:900], "no intact .xlsx workbook"),
    "old.xls": (b"\xd0\xcf\x11\xe0...", "old or encrypted"),
    "two.xlsx": (workbook(May=ROWS, June=ROWS), "on the sheet 'May' or 'June'"),
    "other.xlsx": (workbook(Stock=[["code"], [1]]), r"no column 'id' \(found: 'code'\)"),
    "blank.xlsx": (workbook(Stock=[]), "visible sheets are empty"),
    "formula.xlsx": (workbook(Stock=[["id"], ["=1+1"]]), "formula in A2 has no stored value"),
    "wide.xlsx": (workbook(Stock=[["id"], [1], [2, 3]]), "row 3: a cell has no column name"),
    "misfit.json": ('{"columns": ["id"], "data": [[1, 2]]}', "do not fit 'columns'"),
    "tiny.json": ('[{"id": 1e-99999999999999999999}]', "exponent"),
    "fence.csv": ("```csv\n" + PLAIN, "code fence"),
    "other.csv": ("code;land\nID;Indonesia\n", r"no column 'id' \(found: 'code', 'land'\)"),
    "twice.csv": ("id,a,a\n1,2,3\n", "line 1: two columns are named 'a'"),
    "long.csv": ("id,name\n1,a\n2,b,c\n", "line 3: a cell has no column name"),
    "unnamed.csv": ("id,,name\n1,x,a\n", "line 2: a cell has no column name"),
    "open.csv": ('id,name\n1,"a\n2,b\n', "line 2: .*must end with one"),
    "either.csv": ("id,a;id\n1,2;3\n", "could be ',' or ';'.*sep=;"),
    "comma.json": ('[{"id": 1},\n]', "a comma follows the last item|trailing comma"),
    "comment.json": ("// mine\n[]", "no comments"),
    "cut.jsonl": ('{"id": 1}\n{"id": ', "line 2: not valid JSON"),
    "nan.jsonl": ('{"id": 1}\n{"id": NaN}', "line 2: .*NaN is not a JSON number"),
    "infinite.json": ('[{"id": 1e999}]', "1e999 is not a JSON number"),
    "twice.json": ('[{"id": 1, "id": 2}]', "the key 'id' twice"),
    "numbers.json": ('[{"id": 1}, 2]', "record 2 is not a JSON object"),
    "two.json": ('{"a": [{"id": 1}], "b": [{"id": 2}]}', "could be 'a' or 'b'"),
    "nested.json": ('{"id": 1, "parts": [{"id": 2}]}', "one record, or those in 'parts'"),
    "deep.json": ('[{"id": %s}]' % ("[" * 101 + "]" * 101), "more than 100 levels"),
    "deeper.json": ("[" * 100_000, "more than 100 levels"),
}


def saved(folder, name, data):
    path = folder / name
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


@pytest.mark.parametrize("name", SAME)
def test_every_way_of_saving_gives_the_same_records(tmp_path, name):
    table = read_table(saved(tmp_path, name, SAME[name]), having=["ID"])
    assert (table.columns, table.records) == (["id", "name"], RECORDS)


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_or_ambiguous_file_is_refused_with_its_cause(tmp_path, name):
    data, cause = REFUSED[name]
    with pytest.raises(FormatError, match=f"{name}: .*({cause})"):
        read_table(saved(tmp_path, name, data), having=["id"])


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", ",id\nmay,x\njune,y\n"),
        ("a.json", '{"id": {"may": "x", "june": "y"}}'),
        ("a.json", '{"may": {"id": "x"}, "june": {"id": "y"}}'),
        ("a.xlsx", workbook(Stock=[[None, "id"], ["may", "x"], ["june", "y"]])),
    ],
    ids=["csv", "columns", "index", "xlsx"],
)
def test_an_unnamed_first_column_that_does_not_count_the_rows_is_data(tmp_path, name, data):
    table = read_table(saved(tmp_path, name, data), having=["id"])
    assert table.records == [{"(unnamed)": "may", "id": "x"}, {"(unnamed)": "june", "id": "y"}]


def test_a_json_number_keeps_every_digit(tmp_path):
    table = read_table(saved(tmp_path, "a.json", '[{"a": 2.50, "b": 0.12345678901234567890}]'))
    assert repr(table.records) == repr([{"a": 2.5, "b": Decimal("0.12345678901234567890")}])


def test_a_workbooks_cells_become_the_text_that_they_stand_for(tmp_path):
    row = [501, 1234.5, True, date(2025, 3, 4), datetime.fromisoformat("2025-03-04T10:30"), "#N/A"]
    data = workbook({"A2": "00000", "B2": "#,##0.00"}, Stock=[list("abcdef"), row])
    (record,) = read_table(saved(tmp_path, "a.xlsx", data)).records
    texts = ["00501", "1234.5", "TRUE", "2025-03-04", "2025-03-04 10:30:00", "#N/A"]
    assert list(record.values()) == texts


def test_the_zero_that_a_library_stores_for_a_formula_is_no_value(tmp_path):
    with (
        zipfile.ZipFile(io.BytesIO(workbook(Stock=[["id"], ["=2+3"]]))) as source,
        zipfile.ZipFile(tmp_path / "a.xlsx", "w") as copy,
    ):
        for name in source.namelist():
            copy.writestr(name, re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>0</v>", source.read(name)))
        assert b"<v>0</v>" in copy.read("xl/worksheets/sheet1.xml")
    with pytest.raises(FormatError, match="formula in A2 has no stored value"):
        read_table(tmp_path / "a.xlsx")


def test_places_and_offsets_count_what_an_editor_shows(tmp_path):
    text = "sep=,\n\n" + PLAIN + "3\n"
    table = read_table(saved(tmp_path, "a.csv", text))
    assert (table.places, table.records[-1]) == (["line 4", "line 5", "line 7"], {"id": "3"})
    good = codecs.BOM_UTF8 + text.encode()
    with pytest.raises(FormatError, match="line 8") as caught:
        read_table(saved(tmp_path, "b.csv", good + b"4,a,b\n"))
    assert caught.value.offset == len(good)


def test_the_named_encoding_is_only_for_a_file_that_is_not_unicode(tmp_path):
    for codec in ("cp1252", "utf-8"):
        path = saved(tmp_path, "a.csv", PLAIN.encode(codec))
        assert read_table(path, encoding="cp1252").records == RECORDS
    with pytest.raises(UsageError, match="unknown encoding"):
        read_table(path, encoding="western")


def test_a_long_cell_is_read_without_changing_the_limit_of_the_csv_module(tmp_path):
    limit = csv.field_size_limit()
    path = saved(tmp_path, "a.csv", f"id,page\n1,{'x' * (limit + 1)}\n")
    assert len(read_table(path).records[0]["page"]) == limit + 1
    assert csv.field_size_limit() == limit


def test_an_oversize_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate((1 << 30) + 1)
    with pytest.raises(FormatError, match="at most 1,073,741,824 bytes"):
        read_table(tmp_path / "a.csv")


@pytest.mark.parametrize("delimiter", ",;\t|")
@settings(max_examples=50)
@given(st.text('a,;\t|"\n é', min_size=72, max_size=72))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path, delimiter, text):
    cells = [f"<{text[start : start + 6]}>" for start in range(0, 72, 6)]
    rows = [cells[start : start + 3] for start in range(0, 12, 3)]
    with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([["a", "b", "c"], *rows])
    table = read_table(tmp_path / "a.csv")
    assert [list(record.values()) for record in table.records] == rows
