"""A worked question on the way of a request through nginx's locations."""

from dataclasses import dataclass, field, replace

from degenbench.kit import Puzzle, Stream, fenced


@dataclass(frozen=True)
class _Request:
    method: str
    path: str
    query: str
    has_failed: bool = False
    """An error page is followed only once."""

    def sent_to(self, target: str) -> "_Request":
        """A named location keeps the URI, and any other brings its own arguments."""
        if target.startswith("@"):
            return self
        path, _, query = target.partition("?")
        return replace(self, path=path, query=query.replace("$args", self.query))


@dataclass
class _Location:
    name: str
    rewrites: list[tuple[str, str, str]] = field(default_factory=list)
    """The prefix that each matches, its replacement, and its flag."""
    handler: str = "proxy_pass"
    target: str = ""

    def __str__(self) -> str:
        rules = [f"rewrite ^{a}(.*) {b} {flag}".strip() for a, b, flag in self.rewrites]
        rules += {
            "proxy_pass": [f"proxy_pass http://up{self.target}"],
            "try_files": [f"try_files $uri {self.target}"],
            "error_page": [f"error_page 404 = {self.target}"],
            "return": [f"error_page 404 = {self.target}", "return 404"],
        }[self.handler]
        return f"location {self.name} {{ {'; '.join(rules)}; }}"


def _outcome(locations: dict[str, _Location], request: _Request, named: str = "") -> str:
    if not named and (near := locations.get(request.path + "/")) and near.handler == "proxy_pass":
        return "301"
    prefixes = (name for name in locations if request.path.startswith(name))
    here, last_flag = locations[named if named[:1] == "@" else max(prefixes, key=len)], None
    for prefix, replacement, flag in here.rewrites:
        if request.path.startswith(prefix):
            path, _, added = replacement.replace("$1", request.path[len(prefix) :]).partition("?")
            kept = request.query * (not replacement.endswith("?"))
            query = "&".join(filter(None, (added.removesuffix("?"), kept)))
            request, last_flag = replace(request, path=path, query=query), flag
            if flag:
                break
    # Without a flag, the directives after a rewrite still run, and `return` is one of them.
    if last_flag == "last" or (last_flag == "" and here.handler != "return"):
        return _outcome(locations, request)
    if here.handler == "proxy_pass":
        is_mapped = here.target and last_flag is None
        path = here.target + request.path[len(here.name) :] if is_mapped else request.path
        return f"{request.method} {path}{'?' * bool(request.query)}{request.query}"
    if here.handler != "try_files":
        if request.has_failed:
            return "404"
        method = request.method if here.target.startswith("@") else "GET"
        request = replace(request, method=method, has_failed=True)
    return _outcome(locations, request.sent_to(here.target), here.target * (here.target[0] == "@"))


def redirects(stream: Stream) -> Puzzle:
    """Rewrites, `try_files` and error pages lead only to later locations, so none can loop."""
    names = [f"/{letter}/" for letter in stream.sample("abcdefghjk", 8)]
    locations = {"/": _Location("/", target="/root/"), "@app": _Location("@app")}
    for place, name in enumerate(names):
        here = locations[name] = _Location(name, target=stream.choice(("", "/", "/in/", "/in")))
        if not (later := names[place + 1 : place + 4]) or place > 5:
            continue
        prefix = name
        for following in stream.sample(later, stream.choice((0, 1, 1, 2))):
            query = stream.choice(("", "?", f"?{following[1]}=1", f"?{following[1]}=2?"))
            flag = stream.choice(("", "", "last", "break"))
            here.rewrites.append((prefix, f"{following}$1{query}", flag))
            prefix = stream.choice((name, following, following))
        here.handler = stream.choice(("proxy_pass", "try_files", "error_page", "return", "return"))
        if here.handler != "proxy_pass":
            query = stream.choice(("", "?$args", "?e=3"))
            here.target = "@app" if stream.chance(0.25) else f"{stream.choice(later)}i{query}"
    lines = map(str, stream.shuffled(locations.values()))
    text = (
        f"An nginx server has an empty folder as its root, and only these locations:{fenced(lines)}"
    )
    answers = {}
    for _ in range(6):
        sent = [
            _Request("POST", name + "x" if stream.chance(0.85) else name[:-1], "q=0")
            for name in stream.sample(names[:5], 4)
        ]
        question = (
            f"Clients send {', '.join(f'`POST {it.path}?{it.query}`' for it in sent)}. For each, "
            "give the method and target that `up` receives, or else the status that the client "
            "gets. Answer as in `GET /a?b=1, 500, POST /c, 403`."
        )
        answers[question] = ", ".join(_outcome(locations, each) for each in sent)
    return text, answers
