"""Worked questions on a table's cells, a page's elements, and a site's cookies."""

from dataclasses import dataclass, field
from itertools import count, product

from degenbench.kit import Puzzle, Question, Stream, fenced, worked_questions

_SITE = "shop.example"


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _table, _selectors, _cookies)


def _table(stream: Stream) -> Puzzle:
    rows, columns, values = 12, 7, iter(stream.sample(range(100, 1000), 84))
    grid: dict[tuple[int, int], int] = {}
    lines = ["<table>"]
    for row in range(rows):
        line = "<tr>"
        for column in (each for each in range(columns) if (row, each) not in grid):
            free = next(n for n in count(1) if column + n == columns or (row, column + n) in grid)
            wide = min(free, stream.choice((1, 1, 1, 2, 3)))
            # The first column has a cell in each row, and the first row one in each column.
            wide, high = wide if row else 1, stream.choice((1, 1, 2, 3, 4)) if column else 1
            high, value = min(high, rows - row), next(values)
            covered = product(range(row, row + high), range(column, column + wide))
            grid |= dict.fromkeys(covered, value)
            spans = {"colspan": wide, "rowspan": high}
            line += f"<td{''.join(f' {k}={n}' for k, n in spans.items() if n > 1)}>{value}"
        lines.append(line)
    return f"A page has this table:{fenced([*lines, '</table>'])}", {
        f"Which numbers stand in column {column + 1} of rows 8 to 12, counted from 1? Give one "
        "for each row, with commas between.": ", ".join(str(grid[r, column]) for r in range(7, 12))
        for column in range(1, columns)
    }


@dataclass(eq=False)
class _Element:
    number: int
    tag: str
    kind: str
    children: list["_Element"] = field(default_factory=list)


def _selectors(stream: Stream) -> Puzzle:
    numbers, parents = count(1), list[_Element]()

    def grown(tag: str, depth: int) -> _Element:
        element = _Element(next(numbers), tag, stream.choice("ab"))
        if tag != "p":
            parents.append(element)
            tags = ("li",) if tag == "ul" else ("p", "p", "div", "ul") if depth < 3 else ("p",)
            width = stream.between(4, 6) if depth < 2 else stream.between(1, 3)
            element.children = [grown(stream.choice(tags), depth + 1) for _ in range(width)]
        return element

    def source(element: _Element) -> str:
        inner = "".join(map(source, element.children))
        end = "" if element.tag in ("p", "li") else f"</{element.tag}>"
        return f"\n<{element.tag} id=e{element.number} class={element.kind}>{inner}{end}"

    page, (kind, other) = source(grown("div", 0)), stream.shuffled("ab")
    found: dict[str, list[int]] = {}
    for parent in parents:
        for place, element in enumerate(siblings := parent.children):
            before = siblings[:place]
            alike = [each for each in siblings if each.tag == element.tag]
            is_kind = element.kind == kind
            follows_other = bool(before) and before[-1].kind == other
            matches = {
                f".{kind}:nth-of-type(2)": is_kind and alike.index(element) == 1,
                f".{other} + .{kind}:last-of-type": is_kind
                and follows_other
                and alike[-1] is element,
                f".{other} > :nth-child(2 of .{kind})": is_kind
                and parent.kind == other
                and sum(each.kind == kind for each in before) == 1,
                f"ul ~ .{kind}": is_kind and any(each.tag == "ul" for each in before),
                f".{kind}:nth-last-child(2n):not(p)": is_kind
                and element.tag != "p"
                and (len(siblings) - place) % 2 == 0,
            }
            for selector in filter(matches.__getitem__, matches):
                found.setdefault(selector, []).append(element.number)
    is_fitting = 35 <= next(numbers) <= 70
    return f"A browser parses this as a page's body:{fenced([page.strip()])}", {
        f"Which elements inside #e1 match `{selector}`? Give the numbers in their ids, rising, "
        "with commas between.": ", ".join(map(str, sorted(matched)))
        for selector, matched in found.items()
        if is_fitting
    }


def _cookies(stream: Stream) -> Puzzle:
    hosts = (_SITE, f"www.{_SITE}", f"api.{_SITE}", f"v2.api.{_SITE}")
    paths = ("/list", "/list/7", "/list/7/photos", "/listing/7")
    jar: dict[tuple[str, str, bool, str], int] = {}
    lines = []
    for value in range(1, 25):
        host, path, name = stream.choice(hosts), stream.choice(paths), stream.choice("ab")
        domain = stream.choice(("", _SITE, _SITE, f"api.{_SITE}"))
        scope = stream.choice(("", "", "/", "/list", "/list/", "/list/7"))
        is_removal = stream.chance(0.2)
        header = f"{name}={value}" + f"; Domain={domain}" * bool(domain)
        header += f"; Path={scope}" * bool(scope) + "; Max-Age=0" * is_removal
        lines.append(f"https://{host}{path}  Set-Cookie: {header}")
        # RFC 6265 and its successor differ on whether these two would be one cookie.
        key = (name, domain or host, bool(domain), scope or path.rpartition("/")[0] or "/")
        if (*key[:2], not key[2], key[3]) in jar:
            lines.pop()
        elif f".{host}".endswith(f".{key[1]}"):
            jar[key] = 0 if is_removal else value

    def sent(host: str, path: str) -> str:
        values = (
            value
            for (_, domain, is_shared, scope), value in jar.items()
            if value
            and (host == domain or (is_shared and host.endswith(f".{domain}")))
            and (path == scope or path.startswith(scope.removesuffix("/") + "/"))
        )
        return ", ".join(map(str, sorted(values)))

    return f"A new browser gets these responses, in this order:{fenced(lines)}", {
        f"Which cookie values does it then send to https://{host}{path} ? Give them rising, "
        "with commas between.": sent(host, path)
        for host, path in product(hosts, paths)
        if sent(host, path)
    }
