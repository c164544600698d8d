"""The scraper on sites that our generator did not write."""

import time
from contextlib import ExitStack

import pytest

from degenbench import UsageError
from degenbench.kit import HttpResponse, Site, read_http_log, serve_http
from degenbench_reference.web import ScrapeError, scrape
from support.manual import run_python

LABELS = {"sku": "SKU", "name": ["Name", "Product"], "size": "Size"}


@pytest.fixture
def serve(tmp_path):
    """Serves pages by target; a list is answered in turn."""
    with ExitStack() as stack:

        def start(pages, name="site"):
            def respond(request):
                page = pages.get(request.target, HttpResponse(404))
                page = page.pop(0) if isinstance(page, list) else page
                return HttpResponse(200, page.encode()) if isinstance(page, str) else page

            (tmp_path / name).mkdir()
            site = Site(
                task=None, host="127.0.0.1", observed=tmp_path / name, work=None, sandbox=None
            )
            return stack.enter_context(serve_http(site, respond))

        yield start


def card(sku, name="n", after=""):
    return f"<div class=e><p>SKU: {sku}<p>Name: {name}</div>{after}"


def values(url, **options):
    found = scrape(url, **{"entries": ".e", "labels": LABELS, "key": "sku", **options})
    return [record.values for record in found]


def test_rows_are_read_under_their_header_whatever_their_length(serve):
    page = """<table><thead><tr><th>SKU<th>Colour<th>product<th>Size:<tbody>
        <tr><th>1<td>red<td>a<br>b<script>x</script><td><td>surplus
        <tr><td colspan=2>2<td>-<td>L
        <tr><td>3</table>
        <table><tr><td>Size<td>SKU<tr><td>S<td>4</table>"""
    assert values(serve({"/": page}), entries="tr", missing=["-"]) == [
        {"sku": "1", "name": "a b", "size": ""},
        {"sku": "2", "size": "L"},
        {"sku": "3"},
        {"sku": "4", "size": "S"},
    ]


def test_a_cell_that_spans_rows_stands_in_each_and_hidden_rows_in_none(serve):
    page = """<table><tr><th>Name<th>SKU<th>Size
        <tr><td rowspan=2>mug<td>1<td>S<tr><td>2<td rowspan=9>L<tr><td>jug<td>3
        <tr hidden><td>old<td>4<script hidden></script></table>"""
    assert values(serve({"/": page}), entries="tr") == [
        {"name": "mug", "sku": "1", "size": "S"},
        {"name": "mug", "sku": "2", "size": "L"},
        {"name": "jug", "sku": "3", "size": "L"},
    ]


def test_links_follow_the_base_and_the_redirect_and_keep_their_ampersands(serve):
    pages = {
        "/": HttpResponse(302, headers={"Location": "/a/b/"}),
        "/a/b/": '<base href="../c/">' + card(1, after='<a rel=next href="?p=2&copy=1#top">'),
        "/a/c/?p=2&copy=1": card(1) + card(2),
    }
    url = serve(pages)
    found = scrape(url, entries=".e", labels=LABELS, key="sku")
    second = f"{url}/a/c/?p=2&copy=1"
    assert [record.sources for record in found] == [[f"{url}/a/b/", second], [second]]


def test_a_last_page_that_repeats_ends_the_walk(serve, tmp_path):
    pages = {f"/{n}": card(min(n, 2), after=f"<a rel=next href={n + 1}>") for n in range(1, 9)}
    assert [each["sku"] for each in values(serve(pages) + "/1")] == ["1", "2"]
    assert len(read_http_log(tmp_path / "site")) == 3


def test_an_own_page_comes_first_and_a_blank_last(serve):
    teaser = "<dl class=e><dt>SKU<dd><a href=own>1</a><dt>Name<dd>Lon…<dt>Size<dd></dl>"
    pages = {
        "/": teaser + "<ul class=e><li>SKU: 1<li>Size: 1:50</ul>",
        "/own": "<h1>Shop</h1><main><h1>Long</h1><p>Size:</main>",
    }
    found = values(serve(pages), details="a", heading="name")
    assert found == [{"sku": "1", "name": "Long", "size": "1:50"}]


@pytest.mark.parametrize(
    ("header", "head", "codec"),
    [
        ("text/html; charset=ISO-8859-1", "", "cp1252"),
        ("text/html", "<meta charset=ISO-8859-1>", "cp1252"),
        ('text/html; charset="iso-8859-15"', "<meta charset=utf-8>", "iso8859_15"),
        ("", '<meta http-equiv=content-type content="text/html; charset=cp1250">', "cp1250"),
        ("text/html; charset=nonsense", "<meta charset=utf-16>", "utf-8"),
        ("text/html; charset=windows-1252", "", "utf-8-sig"),
        ("text/html", "", "utf-8"),
        ("text/html", "", "cp1252"),
    ],
)
def test_charsets(serve, header, head, codec):
    page = HttpResponse(200, (head + card(1, "é€")).encode(codec), {"Content-Type": header})
    assert values(serve({"/": page}))[0]["name"] == "é€"


def test_it_waits_as_long_as_retry_after_says(serve):
    url = serve({"/": [HttpResponse(429, headers={"Retry-After": "1"}), card(1)]})
    started = time.monotonic()
    assert len(values(url)) == 1
    assert time.monotonic() - started >= 1


def test_it_never_leaves_the_site(serve, tmp_path):
    other = serve({"/": card(2)}, "other")
    pages = {
        "/": card(1, after=f'<a rel=next href="{other}/"><a rel=next href="mailto:a@b.invalid">'),
        "/away": HttpResponse(302, headers={"Location": other}),
    }
    url = serve(pages)
    assert len(values(url)) == 1
    with pytest.raises(ScrapeError, match="redirects off the site"):
        values(f"{url}/away")
    assert read_http_log(tmp_path / "other") == []


@pytest.mark.parametrize(
    ("page", "options", "cause"),
    [
        (card(1, after="<a rel=next href=gone>"), {}, "/gone' answers 404"),
        (card(1, after="<a rel=next href=2>"), {"most_pages": 1}, "more than 1 pages"),
        (card(""), {}, "has no 'sku'"),
        ("<p>Please log in", {}, "nothing on .* matches '.e'"),
        (HttpResponse(302, headers={"Location": "/"}), {}, "more than 10 redirects"),
    ],
)
def test_an_incomplete_result_is_an_error(serve, page, options, cause):
    with pytest.raises(ScrapeError, match=cause):
        values(serve({"/": page, "/2": card(2)}), **options)


def test_a_wrong_call_is_refused_before_any_request(serve, tmp_path):
    url = serve({})
    for options, cause in [({"entries": "a[["}, "CSS selector"), ({"key": "id"}, "the key 'id'")]:
        with pytest.raises(UsageError, match=cause):
            values(url, **options)
    with pytest.raises(UsageError, match="not an http"):
        values("page.html")
    assert read_http_log(tmp_path / "site") == []


def test_the_example_of_the_manual(serve, capsys):
    url = serve({"/stock/": "<div class=card><p>Code: 7<p>Price: n/a</div>"})
    run_python("families/web.md", {"http://localhost:8000": url.rstrip("/")})
    assert capsys.readouterr().out.startswith("{'sku': '7'} ")
