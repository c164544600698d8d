import pytest

from degenbench_reference.web import ScrapeError, sweep


def swept(prices, cap=3):
    rows, bounds = [{"sku": n, "price": price} for n, price in enumerate(prices)], []

    def search(low):
        bounds.append(low)
        hits = [row for row in rows if low is None or (row["price"] or 0) >= low]
        return hits[:cap], len(hits) > cap

    return [row["sku"] for row in sweep(search, order="price", key="sku")], bounds


def test_a_tie_across_two_searches_is_neither_lost_nor_repeated():
    assert swept([None, 1, 2, 2, 3, 4]) == ([0, 1, 2, 3, 4, 5], [None, 2, 3])


def test_a_search_without_results_is_asked_once():
    assert swept([]) == ([], [None])


@pytest.mark.parametrize("prices", [[1, 2, 2, 2, 2, 3], [None, None, None, 1]])
def test_a_tie_that_fills_a_search_is_an_error_and_no_silent_loss(prices):
    with pytest.raises(ScrapeError, match="cannot get past price"):
        swept(prices)


def test_a_field_that_the_results_lack_is_named():
    with pytest.raises(ScrapeError, match="has no 'cost'"):
        list(sweep(lambda low: ([{"sku": 1}], False), order="cost", key="sku"))
