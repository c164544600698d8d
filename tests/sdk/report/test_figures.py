"""Expected values are from scipy, statsmodels and Newcombe's paper of 1998."""

import pytest
from scipy import stats

from degenbench import UsageError
from degenbench._results.report.statistics import proportion, unpaired
from support.machine import cli

NO_WORLD = {"reason": "the image did not build", "checker_version": None}


def store_rows(store, rows, name="model", **options):
    for task, row in enumerate(rows):
        for attempt, mark in enumerate(row, start=1):
            store(task, "passed" if mark == "1" else "failed", name, attempt=attempt, **options)


def test_both_denominators_are_given_with_the_causes(store, tmp_path):
    for task in range(104):
        family = {"family": ("mail", "web")[task % 2]}
        if task < 39:
            store(task, "unavailable", about=family, verdict=NO_WORLD)
        else:
            store(task, "passed" if task < 84 else "failed", about=family, budget=60)
    lines = cli("report", tmp_path / "runs").stdout.splitlines()
    first, whole = [line for line in lines if "all families" in line][:2]
    assert first.endswith("45/65 (69.2%) [57.2, 79.1], +39 unavailable")
    for figure in ("45/104 (43.3%) [34.2, 52.9]", "45/65 (69.2%) [57.2, 79.1]", "39/104 (37.5%)"):
        assert figure in whole
    causes = [line.split()[-7:-5] for line in lines if line.endswith(NO_WORLD["reason"])]
    assert causes == [["20", "unavailable"], ["19", "unavailable"]]


@pytest.mark.parametrize(
    ("count", "total", "wilson"),
    [
        (45, 104, (0.3415500105, 0.5286297872)),
        (45, 65, (0.5720235709, 0.7911296863)),
        (39, 104, (0.2879727196, 0.4709326190)),
        (1, 2, (0.0945312057, 0.9054687943)),
        (10, 10, (0.7224672001, 1)),
        (81, 263, (0.2552885199, 0.3662095770)),
        (15, 148, (0.0623863995, 0.1604872417)),
        (0, 20, (0, 0.1611251581)),
        (1, 29, (0.0061132143, 0.1717552188)),
    ],
)
def test_intervals(count, total, wilson):
    assert proportion(count, total).interval == pytest.approx(wilson, abs=1e-9)


def test_cells_without_a_shared_task_are_compared_unpaired(store, summed):
    for task in range(150):
        passed = task < 56 or 70 <= task < 118
        store(task, "passed" if passed else "failed", "a" if task < 70 else "b")
    (found,) = summed().comparisons
    assert (found.method, found.interval) == (
        "unpaired",
        pytest.approx((0.0524314724, 0.3338726540)),
    )
    assert unpaired(proportion(7, 34), proportion(1, 34))[1] == pytest.approx(
        (0.0189214439, 0.3403686870)
    )


def test_a_paired_comparison_uses_the_exact_test(store, summed):
    store_rows(store, "1" * 9 + "0" * 2 + "1" * 10 + "0" * 9, "a")
    store_rows(store, "0" * 9 + "1" * 2 + "1" * 10 + "0" * 9, "b")
    report = summed()
    (found,) = report.comparisons
    assert (found.tasks, found.first_better, found.second_better) == (30, 9, 2)
    figures = found.difference, found.standard_error, found.p
    assert figures == pytest.approx((0.2333333333, 0.1037607032, 0.0654296875))
    (pool,) = report.solved_by_any
    assert (pool.solved.count, pool.solved.total, pool.spending.attempts) == (21, 30, 60)


def test_a_plan_is_compared_with_none_on_the_same_instances(store, summed):
    for task in range(6):
        guided = {"condition": "guided", "id": f"g{task}", "digest": "other"}
        store(task, "passed", about=guided)
        store(task, "failed")
    (found,) = summed().comparisons
    assert (found.method, found.difference, found.p) == ("paired", 1, pytest.approx(2 / 64))


def test_repeats_are_clustered_by_task(store, summed):
    store_rows(store, ["1111", "1110", "0001", "0000"])
    (cell,) = summed().cells
    assert (cell.of_tried.clustered, cell.of_tried.standard_error) == (
        True,
        pytest.approx(0.22821773),
    )
    naive = proportion(8, 16)
    assert naive.standard_error == pytest.approx(0.1290994449)
    assert cell.of_tried.interval[0] < stats.binomtest(8, 16).proportion_ci(method="exact").low
    assert cell.disagreeing == {"1": (3, 4), "2": (1, 4)}
    assert (cell.single_attempt.count, cell.single_attempt.total) == (2, 4)


def test_repeats_that_always_pass_narrow_nothing(store, summed):
    store_rows(store, ["11111"] * 10)
    assert summed().cells[0].of_tried.interval == pytest.approx((0.6915028922, 1))


def test_any_and_all_of_k_come_with_their_cost(store, summed):
    store_rows(store, ["0001110000"], cost={"usd": 0.5})
    (cell,) = summed().cells
    found = {
        e.k: (e.any_passes, e.all_pass, e.spending.attempts, e.spending.usd) for e in cell.at_k
    }
    assert list(found) == [1, 2, 5, 10]
    assert (found[2], found[5]) == (
        pytest.approx((8 / 15, 1 / 15, 2, 1)),
        pytest.approx((11 / 12, 0, 5, 2.5)),
    )
    assert (cell.single_attempt.value, cell.spending.tokens) == (0, None)


def test_a_spent_budget_is_an_attempt_and_a_refusal_is_none(store, summed):
    store(0, "not_attempted", stop="budget")
    store(1, "failed", stop="refused")
    store(2, "not_attempted")
    store(3, "passed", claimed=True)
    store(4, "failed", claimed=True)
    store(5, "failed", claimed=False)
    (cell,) = summed().cells
    rates = cell.attempted, cell.completed, cell.claimed, cell.verified
    assert [(each.count, each.total) for each in rates] == [(4, 6), (1, 4), (2, 3), (1, 2)]
    assert (cell.outcomes["failed"], cell.outcomes["refused"], cell.out_of_budget) == (3, 1, 1)


def test_undefined_is_not_zero(store, summed, tmp_path):
    store(0, "error")
    store(0, "passed", "rated", verdict={"judgments": [{"name": "j", "value": None, "rater": "r"}]})
    nothing, rated = summed().cells
    assert (nothing.of_all.value, nothing.of_tried.value, nothing.spending.usd) == (0, None, None)
    assert rated.judgments[0].mean is None
    text = cli("report", tmp_path / "runs").stdout
    assert ("0/0 (undefined)" in text, "not rated" in text) == (True, True)


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        ({"budget": {"seconds": 60}}, "not the same budget (seconds=60 against unknown)"),
        ({"tools": "bash"}, "not the same tools"),
        ({"verdict": {"checker_version": 7}}, "checkers' revisions differ"),
        ({"verdict": {"waived": ["trace"]}}, "checkers' revisions differ"),
        ({"about": {"digest": "edited"}}, "revisions of 2 of the tasks differ"),
    ],
)
def test_what_differs_is_neither_pooled_nor_compared(store, summed, other, reason):
    store_rows(store, "11")
    store_rows(store, "00", **other)
    report = summed()
    assert sorted((cell.of_all.count, cell.of_all.total) for cell in report.cells) == [
        (0, 2),
        (2, 2),
    ]
    (found,) = report.comparisons
    assert (found.difference, reason in found.unavailable) == (None, True)


def test_the_profile_marks_what_is_missing_or_unfair(store, summed, tmp_path):
    store_rows(store, "00", "org/base")
    store_rows(store, "01", "hub/org/tuned")
    store_rows(store, "11", "org/final", budget=5)
    store_rows(store, "11", "api")
    (models := tmp_path / "models.toml").write_bytes(
        b"""\xef\xbb\xbf# From an editor on Windows\r
"org/base" = { series = "S", stage = "pretrained" }\r
"org/tuned" = { series = "S", stage = "Instruction-tuned" }\r
"org/final" = { series = "S", stage = "post-trained" }\r
api.stage = "hosted endpoint"\r
absent.stage = "hosted"\r
"""
    )
    report = summed(models=models)
    row = [point for point in report.profile if point.condition == "independent"]
    assert [report.cells[row[n].cell].of_tried.value for n in (0, 2)] == [0, 0.5]
    assert (row[1].unavailable, row[3].cell) == ("no runs", None)
    assert row[3].unavailable == "beside pretrained, not the same budget (unknown against 5)"
    assert (len(report.profile), "absent" in report.notes[0]) == (12, True)
    assert "Hosted endpoints" in cli("report", tmp_path / "runs", "--models", models).stdout


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('m = { series = "S", stage = "pretrain" }', "pretrained"),
        ('m = { stage = "pretrained" }', "name of its series"),
        ('{"m": {"series": "S", "stages": "pretrained"}}', "needs a stage"),
        ("org/m = 1", "line 1"),
    ],
)
def test_a_faulty_models_file_is_refused(store, summed, tmp_path, text, complaint):
    store(0, "passed")
    (tmp_path / "models").write_text(text)
    with pytest.raises(UsageError, match=complaint):
        summed(models=tmp_path / "models")
