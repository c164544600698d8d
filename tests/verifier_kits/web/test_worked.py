"""The answers to the worked questions, held against Chromium."""

import re

from support.worked import asked, last_line, number_after, numbers

CELLS_IN_COLUMN = """column => {
    const rows = [...document.querySelector("table").rows];
    const x = rows[0].cells[column].getBoundingClientRect().x + 5;
    return rows.slice(7).map(row => {
        const y = row.cells[0].getBoundingClientRect().y + 5;
        return +document.elementFromPoint(x, y).textContent;
    });
}"""


def test_chromium_agrees(page):
    for (block,), prompt, right in asked("web", "table"):
        page.set_content(f"<!doctype html>{block}")
        assert page.evaluate(CELLS_IN_COLUMN, number_after("column", prompt) - 1) == numbers(right)

    for (block,), prompt, right in asked("web", "selectors", 20):
        page.set_content(f"<!doctype html>{block}")
        matching = "it => [...document.querySelector('#e1').querySelectorAll(it)].map(e => e.id)"
        found = page.evaluate(matching, re.search("`(.*)`", last_line(prompt))[1])
        assert found == [f"e{number}" for number in numbers(right)]

    # Every request is answered here, so none reaches a network.
    headers = {}
    page.route(
        "**", lambda route: route.fulfill(headers=headers, content_type="text/html", body="")
    )
    for (block,), prompt, right in asked("web", "cookies", 3):
        page.context.clear_cookies()
        for url, headers["Set-Cookie"] in re.findall(r"(\S+)  Set-Cookie: (.*)", block):
            page.goto(url)
        headers.clear()
        page.goto(re.search(r"https\S+", last_line(prompt))[0])
        assert sorted(numbers(page.evaluate("document.cookie"))) == numbers(right)
