import json
from datetime import datetime, time, timedelta

import pytest

from degenbench import DegenbenchError, UsageError
from degenbench_kits.web import check_dataset
from support.kits import failed
from support.machine import cli, cli_json
from support.workbooks import workbook


@pytest.fixture
def files(tmp_path):
    """Saves two datasets: text as CSV, and anything else as JSON."""

    def save(*datasets):
        paths = [tmp_path / "expected", tmp_path / "actual"]
        for path, data in zip(paths, datasets, strict=True):
            path.write_bytes((data if isinstance(data, str) else json.dumps(data)).encode())
        return paths

    return save


def in_csv(cell):
    return 'id;x\n1;"{}"\n'.format(cell.replace('"', '""'))


def in_json(value):
    return [{"id": 1, "x": value}]


@pytest.mark.parametrize(
    ("expected", "actual", "cause"),
    [
        (in_json(12), in_json(12.0), None),
        (in_json(None), [{"id": 1}], None),
        (in_json("é"), in_json("e\u0301"), None),
        (in_json({"a": [1], "b": 2}), in_json({"b": 2, "a": [1.0]}), None),
        (in_json(None), in_json(""), "null against empty"),
        (in_json(None), in_json(0), "invented"),
        (in_json(0), in_json(None), "dropped"),
        (in_json(False), in_json(""), "dropped"),
        (in_json([1]), in_json([True]), "value"),
        (in_json(12), in_json("12"), "number against text"),
        (in_json("a b"), in_json("a\N{NO-BREAK SPACE}b "), "white space"),
        (in_json("McKay"), in_json("Mckay"), "letter case"),
        (in_json(None), in_csv(""), None),
        (in_json(""), in_csv(""), None),
        (in_json(0), in_csv(""), "dropped"),
        (in_json(0.1), in_csv("0,10"), None),
        (in_json(1234.5), in_csv("1.234,50"), None),
        (in_json(-1234.5), in_csv("-1,234.5"), None),
        (in_json(1234.5), in_csv("1\N{NO-BREAK SPACE}234,5"), None),
        (in_json(1200), in_csv("1.2E+03"), None),
        (in_json(True), in_csv("TRUE"), None),
        (in_json(True), in_csv("1"), "value"),
        (in_json(["a", 1]), in_csv('["a",1]'), None),
        (in_json("a\r\nb "), in_csv("a\r\nb "), None),
        (in_json("1.10"), in_csv("1.1"), "number format"),
        (in_json("true"), in_csv("TRUE"), "letter case"),
        (in_json(10**19 + 1), in_csv("1E+19"), "value"),
        (in_json("2024-02-01"), in_csv("01/02/2024"), "date format"),
        (in_json("2024-02-01"), in_csv("45323"), "date format"),
        (in_json("2024-02-01"), in_csv("03/02/2024"), "value"),
        (in_csv("12.50"), in_csv("12,5"), None),
        (in_csv("12.50"), in_json(12.5), None),
        (in_csv("12.50") + "2;n/a\n", [*in_json(12.5), {"id": 2, "x": "n/a"}], None),
        (in_csv("true"), in_csv("TRUE"), None),
        (in_csv("01234"), in_csv("1234"), "number format"),
        (in_csv("+4412"), in_json(4412), "number against text"),
        (in_csv("12.5"), in_csv("125"), "value"),
    ],
)
def test_cells(files, expected, actual, cause):
    found = check_dataset(*files(expected, actual), key="id")
    assert [difference.cause for difference in found.differences] == ([cause] if cause else [])
    assert found.ok == (cause is None)


def test_precision_and_recall_count_values_over_all_records(files):
    expected = "id,a,b\n1,x,\n2,y,\n3,z,\n4,,\n"
    actual = "id,a,b\n1,x,\n1,x,\n2,wrong,\n4,invented,\n5,surplus,\n,total,\n"
    found = check_dataset(*files(expected, actual), key="id")
    assert (found.missing, found.repeated) == (["3"], ["1"])
    assert found.unexpected == ["5", "(no key, line 7)"]
    assert (found.records.precision, found.records.recall) == (3 / 6, 3 / 4)
    assert (found.fields["a"].precision, found.fields["a"].recall) == (1 / 6, 1 / 3)
    assert (found.fields["b"].precision, found.fields["b"].recall) == (None, None)
    assert [(d.key, d.place) for d in found.differences] == [("2", "line 4"), ("4", "line 5")]


@pytest.mark.parametrize(
    ("expected", "actual", "are_paired"),
    [
        ([{"id": 7}], "id\n7.0\n", True),
        ([{"id": 7}], [{"id": "7"}], True),
        ([{"id": "7"}], [{"id": 7}], True),
        ("id\n7\n", [{"ID": 7}], True),
        ("id\n007\n", "id\n7\n", False),
        ("id\n7\n", "id\n007\n", False),
        ("id\n7a\n", "id\n7A\n", False),
        ([{"id": "null"}], [{"id": None}], False),
        ([{"id": 10**30}], [{"id": 10**30 + 1}], False),
    ],
)
def test_keys(files, expected, actual, are_paired):
    assert check_dataset(*files(expected, actual), key="id").ok == are_paired


def test_columns_are_found_in_any_case_and_order_and_the_rest_are_named(files):
    paths = files("shop,id,a,b,c\nx,1,2,3,4\ny,1,5,6,7\n", "A;more;ID;Shop\n5;;1;y\n2;;1;x\n")
    found = check_dataset(*paths, key=["shop", "id"], ignore="C")
    assert (found.missing_columns, found.ignored_columns) == (["b"], ["more"])
    assert [(d.key, d.field) for d in found.differences] == [("y / 1", "b"), ("x / 1", "b")]
    assert check_dataset(*paths, key=["shop", "id"], ignore=["b", "c"]).ok


def test_an_ambiguous_number_is_settled_by_its_column_or_by_the_user(files):
    expected = [{"id": 1, "x": 1234}, {"id": 2, "x": 2.5}]
    assert check_dataset(*files(expected, "id;x\n1;1.234\n2;2,5\n"), key="id").ok
    assert not check_dataset(*files(expected, "id;x\n1;1.234\n2;2.5\n"), key="id").ok
    paths = files(in_json(1234), in_csv("1.234"))
    with pytest.raises(UsageError, match=r"line 2: '1.234' in column 'x' could be .*--decimal"):
        check_dataset(*paths, key="id")
    assert [check_dataset(*paths, key="id", decimal=mark).ok for mark in ",."] == [True, False]


def test_the_decimal_mark_of_one_file_leaves_a_comma_separated_one_alone(files):
    assert check_dataset(*files("id,x\n1,1.234\n", in_csv("1,234")), key="id", decimal=",").ok


def test_text_keeps_digits_from_being_numbers(files):
    paths = files("id,v\n1.1,2.10\n1.10,3\n", "id,v\n1.1,2.1\n1.10,3\n")
    with pytest.raises(UsageError, match=r"line 2 and line 3 have the same key.*--text"):
        check_dataset(*paths, key="id")
    assert check_dataset(*paths, key="id", text="id").ok
    assert not check_dataset(*paths, key="id", text=["id", "v"]).ok


@pytest.mark.parametrize(
    ("expected", "options", "cause"),
    [
        ("id,a\n", {}, "no records"),
        ("id,a\n1,x\n,y\n", {}, "line 3 has no 'id'"),
        ("id,a\n1,x\n1,y\n", {}, "add a second --key"),
        ("id,a\n1,x\n", {"ignore": "b"}, "no column 'b'"),
        ("Id,ID\n1,x\n", {}, "could be the column 'Id' or 'ID'"),
        ("id,a\n1,x\n", {"decimal": "comma"}, "--decimal"),
    ],
)
def test_a_call_that_cannot_give_a_true_answer_is_refused(files, expected, options, cause):
    with pytest.raises(UsageError, match=cause):
        check_dataset(*files(expected, "id,a\n1,x\n"), key="id", **options)


def test_the_command_prints_scores_and_cells_and_keeps_text_from_the_terminal(files):
    result = cli("web", "check", *files(in_json("a"), in_json("\x1b[2J\x9b\ud800")), "--key", "id")
    assert result.returncode == 1
    assert "x          0.000 (0/1)  0.000 (0/1)" in result.stdout
    assert r'"\u001b[2J\x9b\ud800"' in result.stdout


def test_the_command_gives_json_and_the_common_exit_codes(files):
    paths = files(in_json(2), in_csv("2"))
    code, document = cli_json("web", "check", *paths, "--key", "id")
    figures = {"agreeing": 1, "expected": 1, "actual": 1, "precision": 1.0, "recall": 1.0}
    assert (code, document["ok"], document["fields"]) == (0, True, {"x": figures})
    code, document = cli_json("web", "check", *paths, "--key", "sku")
    assert code == 2
    assert "no column 'sku' (found: 'id', 'x')" in document["error"]


def test_a_comparison_is_true_only_if_it_passed_and_can_be_required(files):
    right = check_dataset(*files(in_json("a"), in_json("a")), key="id")
    assert (bool(right), right.outcome) == (True, "passed")
    right.require()
    wrong = check_dataset(*files(in_json("a"), in_json("b")), key="id")
    assert (bool(wrong), wrong.outcome, failed(wrong)) == (False, "failed", ["fields"])
    with pytest.raises(AssertionError, match="x of 1 is 'b', not 'a'"):
        wrong.require()


@pytest.mark.parametrize("content", [None, "", "[{", 'id,x\n1,"open', '[{"other": 1}]'])
def test_a_missing_or_broken_answer_has_failed_but_such_an_expectation_raises(files, content):
    good, bad = files(in_json(1), content or "")
    if content is None:
        bad.unlink()
    assert not check_dataset(good, bad, key="id")
    with pytest.raises((DegenbenchError, FileNotFoundError)):
        check_dataset(bad, good, key="id")


def test_a_link_to_the_expected_file_is_no_answer_but_one_to_an_answer_is(files, tmp_path):
    expected, actual = files(in_json(1), in_json(1))
    (tmp_path / "cheat").symlink_to(expected)
    (tmp_path / "honest").symlink_to(actual)
    assert not check_dataset(expected, tmp_path / "cheat", key="id")
    assert cli("web", "check", expected, tmp_path / "cheat", "--key", "id").returncode == 1
    assert check_dataset(expected, tmp_path / "honest", key="id")


@pytest.mark.parametrize(
    ("expected", "actual", "agree"),
    [
        ("id,x\n1,2.50\n2,NA\n", "id,x\n1,2.5\n2,NA\n", True),
        ("id,x\n1,2.50\n2,\n", "id,x\n1,2.5\n2,#N/A\n", True),
        ([{"id": 1, "x": 2.5}, {"id": 2, "x": None}], "id,x\n1,2.5\n2,NA\n", True),
        ("id,x\n1,2.50\n2,NA\n", "id,x\n1,2.5\n2,0\n", False),
        ("id,x\n1,DE\n2,NA\n", "id,x\n1,DE\n2,\n", False),
        ("id,x\n1,NA\n", "id,x\n1,\n", False),
        ('[{"id": 1, "x": 0.12345678901234567890}]', "id,x\n1,0.1234567890123456789\n", True),
        ('[{"id": 1, "x": 0.12345678901234567890}]', "id,x\n1,0.12345678901234568\n", False),
        ('[{"id": 1, "x": [0.10000000000000000001]}]', '[{"id": 1, "x": [0.1]}]', False),
        (",id\n2025-03-04,1\n", ",id\n2025-04-03,1\n", False),
        (",id\n1,a\n0,b\n", "id\nb\na\n", True),
        ({"1": {"id": "a"}, "2": {"id": "b"}}, {"1": {"id": "b"}, "2": {"id": "a"}}, False),
        ('{"id": ["a"], "x": ["1"]}', [{"id": ["a"], "x": ["1"]}], True),
        ("id,x\n1,NA\n2,1\n", [{"id": 1, "x": "NA"}, {"id": 2, "x": 1}], True),
        ("id\nNA\n1\n", "id\n1\nNA\n", True),
    ],
)
def test_missing_numbers_long_decimals_and_unnamed_columns(files, expected, actual, agree):
    paths = files(expected, actual)
    assert check_dataset(*paths, key="id").ok == agree
    assert json.loads(cli("web", "check", *paths, "--key", "id", "--json").stdout)["ok"] == agree


def test_row_numbers_are_said_to_be_left_out(files):
    assert check_dataset(*files(",id\n1,a\n", "id\na\n"), key="id").ignored_columns == [
        "(row numbers)"
    ]


@pytest.mark.parametrize(
    ("text", "cell", "pattern", "agree"),
    [
        ("1234", 1.234, "General", False),
        ("1.234", 1.234, "0.00", True),
        ("2024-01-05", datetime.fromisoformat("2024-01-05"), "yyyy-mm-dd h:mm", True),
        ("2024-01-05T00:00:00", datetime.fromisoformat("2024-01-05"), "yyyy-mm-dd", True),
        ("2024-01-05", datetime.fromisoformat("2024-01-05T00:01"), "yyyy-mm-dd", False),
        ("10:30", time(10, 30), "hh:mm", True),
        ("26:30:00", timedelta(hours=26.5), "[h]:mm:ss", True),
        ("02134-1234", 21341234, r"00000\-0000", True),
        ("a\r\nb", "a_x000D_\nb", "General", True),
    ],
)
def test_a_workbooks_cell_means_what_it_holds(tmp_path, text, cell, pattern, agree):
    (tmp_path / "a.csv").write_text(f'id,x\n1,"{text}"\n2,2.5\n')
    rows = [["id", "x"], [1, cell], [2, "2,5" if isinstance(cell, float) else "2.5"]]
    (tmp_path / "b.xlsx").write_bytes(workbook({"B2": pattern}, Stock=rows))
    assert check_dataset(tmp_path / "a.csv", tmp_path / "b.xlsx", key="id").ok == agree


def test_an_unnamed_column_can_be_the_key(files):
    assert check_dataset(*files(",x\na,3\nb,1\n", ",x\nb,1\na,3\n"), key="(unnamed)")


def test_unnamed_numbers_from_one_that_disagree_may_be_ranks(files):
    ranked = ",id\n1,a\n2,b\n"
    assert check_dataset(*files(ranked, ranked), key="id")
    paths = files(ranked, ",id\n1,b\n2,a\n")
    doubtful = check_dataset(*paths, key="id")
    assert not doubtful
    assert "--ignore '(unnamed)'" in doubtful.fault
    assert cli("web", "check", *paths, "--key", "id").returncode == 2
    assert check_dataset(*paths, key="id", ignore="(unnamed)")
