"""The HTML standard's tree construction, for a few tags, as far as it decides who encloses whom."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

FORMATTING = ("a", "b", "i", "u", "em")
_HEADINGS = ("h1", "h2")
_BLOCKS = ("div", "p", "ul", "li", *_HEADINGS)
_ROWS = ("table", "tbody", "tr")
_SPECIAL = ("body", "button", "td", *_BLOCKS, *_ROWS)


@dataclass(eq=False)
class _Node:
    tag: str
    parent: "_Node | None" = None


class Body:
    """The body that results from tags without attributes, and from words without spaces."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self.adoptions = 0
        self._nodes: list[_Node] = []
        self._open = [_Node("body")]
        # The list of active formatting elements, in a piece for each marker.
        self._active: list[list[_Node]] = [[]]
        for token in tokens:
            if token.startswith("</"):
                self._end(token[2:-1])
            elif token.startswith("<"):
                self._start(token[1:-1])
            else:
                self._reconstruct()
                self._made(token, self._place(self._open[-1]))

    def ancestors(self, word: str) -> list[str]:
        """The tags round a word, from the outermost within the body on."""
        node, tags = next(it for it in self._nodes if it.tag == word), list[str]()
        while node.parent:
            tags.insert(0, (node := node.parent).tag)
        return tags[1:]

    def _made(self, tag: str, parent: _Node | None = None) -> _Node:
        self._nodes.append(_Node(tag, parent))
        return self._nodes[-1]

    def _place(self, target: _Node) -> _Node | None:
        """What has no place in a table is put beside it."""
        if target.tag in _ROWS:
            return next(it for it in reversed(self._open) if it.tag == "table").parent
        return target

    def _push(self, tag: str) -> _Node:
        top = self._open[-1]
        self._open.append(
            self._made(tag, top if tag in ("tbody", "tr", "td") else self._place(top))
        )
        return self._open[-1]

    def _find(self, tags: Collection[str], limits: Collection[str] = ()) -> _Node | None:
        for node in reversed(self._open):
            if node.tag in tags:
                return node
            if node.tag in ("table", "td", *limits):
                break
        return None

    def _close(self, tags: Collection[str], limits: Collection[str] = ()) -> None:
        if node := self._find(tags, limits):
            del self._open[self._open.index(node) :]
            if node.tag == "td":
                self._active.pop()

    def _reconstruct(self) -> None:
        active = self._active[-1]
        first = max((n + 1 for n, it in enumerate(active) if it in self._open), default=0)
        active[first:] = [self._push(it.tag) for it in active[first:]]

    def _start(self, tag: str) -> None:
        if tag == "td":
            self._close(["td"])
            if row := self._find(_ROWS):
                del self._open[self._open.index(row) + 1 :]
                for each in ("tbody", "tr", "td") if row.tag == "table" else ("td",):
                    self._push(each)
                self._active.append([])
            return
        if tag in ("table", "button"):
            self._close([tag])
        if tag == "li":
            self._close([tag], set(_SPECIAL) - {"div", "p"})
        if tag in (*_BLOCKS, "table"):
            self._close(["p"], ["button"])
            if tag in _HEADINGS and self._open[-1].tag in _HEADINGS:
                self._open.pop()
            self._push(tag)
            return
        active = self._active[-1]
        if tag == "a" and (links := [it for it in active if it.tag == tag]):
            self._adopt(tag)
            for nodes in (active, self._open):
                nodes[:] = [it for it in nodes if it is not links[-1]]
        self._reconstruct()
        node = self._push(tag)
        if tag in FORMATTING:
            if len(alike := [it for it in active if it.tag == tag]) == 3:
                active.remove(alike[0])
            active.append(node)

    def _end(self, tag: str) -> None:
        if tag in FORMATTING:
            self._adopt(tag)
            return
        if tag == "table":
            self._close(["td"])
        limits = {"p": ("button",), "li": ("ul",), "span": _SPECIAL}.get(tag, ())
        self._close(_HEADINGS if tag in _HEADINGS else [tag], limits)

    def _adopt(self, tag: str) -> None:
        """The adoption agency algorithm."""
        stack, active = self._open, self._active[-1]
        if stack[-1].tag == tag and stack[-1] not in active:
            stack.pop()
            return
        for _ in range(8):
            if not (element := next((it for it in reversed(active) if it.tag == tag), None)):
                self._close([tag], _SPECIAL)
                return
            at = stack.index(element) if element in stack else len(stack)
            if any(it.tag == "table" for it in stack[at:]):
                return
            if not (block := next((it for it in stack[at:] if it.tag in _SPECIAL), None)):
                del stack[at:]
                active.remove(element)
                return
            self.adoptions += 1
            last, bookmark = block, element
            for steps, node in enumerate(reversed(stack[at + 1 : stack.index(block)]), start=1):
                if steps > 3 or node not in active:
                    active[:] = [it for it in active if it is not node]
                    stack.remove(node)
                    continue
                copy = active[active.index(node)] = stack[stack.index(node)] = self._made(node.tag)
                bookmark = copy if last is block else bookmark
                last.parent = copy
                last = copy
            last.parent = self._place(stack[at - 1])
            children, copy = (
                [it for it in self._nodes if it.parent is block],
                self._made(tag, block),
            )
            for child in children:
                child.parent = copy
            for nodes, before in ((active, bookmark), (stack, block)):
                nodes.insert(nodes.index(before) + 1, copy)
                nodes.remove(element)
