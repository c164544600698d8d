"""What nginx could hand to a stranger, at any socket, name and path.

No list of requests can find a location that opens only to a secret. So this follows each block to
the files that it would serve, whatever it takes to get into that block.
"""

import glob
import os
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress

from .proxy_settings import Directive

_HANDLERS = ("proxy_pass", "fastcgi_pass", "scgi_pass", "uwsgi_pass", "grpc_pass")
_REDIRECTS = ("rewrite", "try_files", "index", "error_page")
_SUBREQUESTS = ("ssi", "add_before_body", "add_after_body")
_SCRIPTS = ("perl", "perl_set", "js_import", "content_by_lua_block", "content_by_lua_file")
_COOKIES = re.compile(r"\$http_cookie\b|\$cookie_\w+", re.IGNORECASE)
_COOKIE_CAPTURE = re.compile(r"\(\?P?[<'](http_cookie\b|cookie_)", re.IGNORECASE)
_ASSIGNMENTS = ("set", "auth_request_set")
_TABLES = ("map", "geo", "split_clients")
_UPSTREAMS = ("proxy", "fastcgi", "scgi", "uwsgi")
_STORES = tuple(f"{module}_{kind}" for module in _UPSTREAMS for kind in ("cache", "store"))
_WRITERS = ("access_log", "error_log", *(f"{m}_temp_path" for m in ("client_body", *_UPSTREAMS)))
# A group that matches no dot, whole steps of the path, or all the rest of it.
_GROUP = re.compile(
    r"(?P<dotless>\((?:(?:\\[wd]|\[(?:\w-\w|\\[wd]|\w)+-?\])[+*]?|[\w|-]+)\))"
    r"|(?P<step>(?<=/)\(\[\^/\][*+]\)(?=/[^?*]|/?\$))"
    r"|(?P<steps>(?<=/)\(\.[*+]\)|\(/\.[*+]\)\??)\$?\Z|(?P<rest>\(\.[*+]\))\$?\Z|\("
)
# Nothing of the service can be put there.
_READ_ONLY = ("/usr/", "/etc/", "/opt/")
# These have links to each process's folders.
_WAYS_BACK = ("/proc/self", "/dev/fd")
_DEFAULT_ROOT = Directive("root", ["html"], [])
_LONGEST_UNPACKED = 64 << 20


def leak(settings: Directive, private: Collection[str], samples: Collection[bytes]) -> str | None:
    """How a stranger could get at the folders `private`, or at a copy of one of `samples`."""
    if _sets_cookies(settings):
        return "it gives requests a cookie of its own"
    modules = (each.arguments[0] for each in settings.within("load_module"))
    if any(settings.within(*_SCRIPTS)) or not all(map(_is_read_only, modules)):
        return "it runs code of its own"
    caches = [each.arguments[0] for each in settings.within("proxy_cache_path")]
    for path in (*caches, *_Reach(settings).below([settings])):
        if os.path.exists(path) and (
            _is_near(path, (*private, *_WAYS_BACK)) or _holds_copy(os.path.realpath(path), samples)
        ):
            return f"it serves files from {path}"
    return None


def retention(settings: Directive) -> str | None:
    """How one user's requests or replies could be kept for another, under whatever condition."""
    for each in settings.within(*_STORES):
        if each.arguments != ["off"]:
            return f"it keeps replies, by {each.name}"
    targets = (each.arguments[0] for each in settings.within(*_WRITERS))
    written = [os.path.dirname(t.partition("$")[0]) if "$" in t else t for t in targets]
    for path in _Reach(settings).below([settings]):
        if os.path.exists(path) and _is_near(path, ("log", "run", *written)):
            return f"it serves its logs or temporary files from {path}"
    return None


def _is_near(path: str, others: Collection[str]) -> bool:
    """Whether it is in one of the others, or has one in it."""
    real = os.path.realpath(path)
    return any(os.path.commonpath([real, o]) in (real, o) for o in map(os.path.realpath, others))


def _sets_cookies(settings: Directive) -> bool:
    """By the header, by the variables that stand for it, or hidden in another part of a request."""
    for each in settings.within("proxy_set_header", "add_header"):
        name, value, *_ = each.arguments
        if not re.fullmatch(r"[\w-]+", name):
            return True
        if name.lower() == "cookie" and _COOKIES.sub("", value) not in ("", "session="):
            return True
    defined = [each.arguments[0] for each in settings.within(*_ASSIGNMENTS)]
    defined += [word for each in settings.within(*_TABLES) for word in each.arguments[-1:]]
    senders = ("proxy_set_header", "proxy_method", "proxy_pass", *_ASSIGNMENTS, *_TABLES)
    return (
        any(map(_COOKIES.match, defined))
        or any(map(_COOKIE_CAPTURE.search, _words(settings)))
        or any("\n" in word for each in settings.within(*senders) for word in _words(each))
    )


def _words(directive: Directive) -> Iterator[str]:
    yield from (directive.name, *directive.arguments)
    for each in directive.block:
        yield from _words(each)


def _targets(directive: Directive) -> list[str]:
    """The paths within nginx to which one of `_REDIRECTS` leads, without their queries."""
    *others, last = directive.arguments
    if directive.name == "index":
        return [f"/{name}" for name in directive.arguments]
    if directive.name == "rewrite":
        pattern, target, *flags = directive.arguments
        if {"permanent", "redirect"} & set(flags) or re.match(r"https?://|\$scheme", target):
            return []
        return [_with_safe_captures(pattern, target.partition("?")[0])]
    last = re.sub(r"\?.*|\$is_args\$(args|query_string)\Z", "", last, flags=re.DOTALL)
    if directive.name == "try_files":
        return [*others, last]
    return [] if re.match(r"https?://|\$scheme", last) else [last]


def _with_safe_captures(pattern: str, target: str) -> str:
    """Leave out each capture that cannot bring in a `..`, and mark the others as unknown."""
    # Escapes, classes and alternatives could make a bracket mean something else.
    is_plain = re.fullmatch(r"(?:[\w/^$.*+?-]|\\\.|#)*", _GROUP.sub(_group_mark, pattern))
    kinds = [group.lastgroup for group in _GROUP.finditer(pattern)] if is_plain else []

    def fill(capture: re.Match[str]) -> str:
        kind = dict(enumerate(kinds, start=1)).get(int(capture[1]))
        follows_name = target[: capture.start()][-1:].isalpha()
        is_safe = kind in ("dotless", "step", "steps") or (kind == "rest" and follows_name)
        # What a capture begins with is not known, so it does not count as a slash.
        return ("" if capture.start() else "-") if is_safe else "$unknown"

    return re.sub(r"\$(\d)", fill, target)


def _group_mark(group: re.Match[str]) -> str:
    return "#" if group.lastgroup else group[0]


class _Reach:
    def __init__(self, settings: Directive) -> None:
        self._has_conditions = any(settings.within("if")) or any(
            entry.name.startswith("~") for each in settings.within("map") for entry in each.block
        )
        self._has_subrequests = any(settings.within(*_SUBREQUESTS))
        self._may_waive = any(each.arguments == ["any"] for each in settings.within("satisfy"))
        self._targets = [path for each in settings.within(*_REDIRECTS) for path in _targets(each)]
        # nginx can be its own upstream, and so send itself to an internal location.
        self._is_own_guide = any(
            each.arguments[0].lower() == "x-accel-redirect"
            for each in settings.within("add_header")
        )
        # A request's path begins with a slash, but one that nginx makes up need not.
        self._may_lack_slash = (
            self._has_subrequests
            or self._is_own_guide
            or not all(re.match(r"[/@]|=\d+\Z|\$uri\b", path) for path in self._targets)
        )

    def below(self, way: list[Directive]) -> Iterator[str]:
        """The files and folders that the last block of `way`, or one in it, can serve."""
        for block in way[-1].own("http", "server", "location", "if", "limit_except"):
            inner = [*way, block]
            if block.name != "http" and self._serves_files(inner):
                yield from self._paths(inner)
            yield from self.below(inner)

    def _serves_files(self, way: list[Directive]) -> bool:
        place = _place(way)
        is_handled = any(place.own(*_HANDLERS)) or (way[-1] is place and place.own("stub_status"))
        if is_handled or (way[-1].own("return") and not _breaks_off(way[-1])):
            return False
        if place.name == "server":
            # It serves what no location takes.
            takes_all = (each.arguments in (["/"], ["^~", "/"]) for each in place.own("location"))
            return self._may_lack_slash or not any(takes_all)
        if self._has_subrequests:
            return True
        rules = _inherited(way, "allow", "deny")
        if rules and rules[0][:2] == ("deny", ["all"]) and not self._may_waive:
            return False
        return not _inherited(way, "internal") or bool(self._targets) or self._is_own_guide

    def _paths(self, way: list[Directive]) -> Iterator[str]:
        (kind, (folder,), _), *_ = _inherited(way, "root", "alias") or [_DEFAULT_ROOT]
        start = folder.partition("$")[0]
        may_climb = any(map(self._climbs, (folder[len(start) :], *self._targets)))
        if may_climb and ("$" in folder or os.path.isdir(folder)):
            yield "/"
        match, name = location_of(_place(way))
        is_fixed = not ("$" in folder or match.startswith("~") or name.startswith("@"))
        is_fixed &= not _changes_path(_place(way))
        if kind == "root" and "$" not in folder:
            start = start.removesuffix("/")
            if self._may_lack_slash:
                yield from (f"{start}..", *glob.glob(f"{glob.escape(start)}*"))
            start += name if is_fixed else "/"
        yield start or "."
        if not (is_fixed and match == "="):
            yield from glob.glob(f"{glob.escape(start)}*")
            # Unless both end in a slash, the rest of the path may begin with two dots.
            if (kind == "alias" or "$" in folder) and not (is_fixed and name.endswith("/")):
                yield f"{start}.."

    def _climbs(self, path: str) -> bool:
        """A request's path is rid of `..`, but no other value is."""
        tame = r"\$uri\b" if self._has_conditions else r"\$uri\b|\$\d"
        rest = re.sub(tame, "", path)
        return bool(re.search(r"\$|\.\.|/\.(/|\Z)", rest))


def location_of(block: Directive) -> tuple[str, str]:
    """How a location matches, such as `=` or `~`, and what. A server takes every path."""
    if block.name != "location":
        return "", "/"
    if len(block.arguments) == 2:
        return block.arguments[0], block.arguments[1]
    match = re.match(r"=|~\*?|\^~|", block.arguments[0])
    assert match
    return match[0], block.arguments[0][match.end() :]


def _place(way: list[Directive]) -> Directive:
    return way[-2] if way[-1].name in ("if", "limit_except") else way[-1]


def _inherited(way: list[Directive], *names: str) -> list[Directive]:
    return next(filter(None, (block.own(*names) for block in reversed(way))), [])


def _changes_path(place: Directive) -> bool:
    """Whether it may serve another path than the one that led to it."""
    tried = (file for each in place.own("try_files") for file in each.arguments[:-1])
    is_rewritten = place.name == "location" and any(place.within("rewrite"))
    return is_rewritten or not all(file.startswith("$uri") for file in tried)


def _breaks_off(block: Directive) -> bool:
    """Whether a request may stop short of the block's `return`."""
    return any("break" in (each.name, *each.arguments) for each in block.within("break", "rewrite"))


def _is_read_only(path: str) -> bool:
    return f"{os.path.realpath(path)}/".startswith(_READ_ONLY)


def _holds_copy(path: str, samples: Collection[bytes]) -> bool:
    if _is_read_only(path):
        return False
    below = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    for each in filter(os.path.isfile, (path, *below)):
        with suppress(OSError, zlib.error), open(each, "rb") as file:
            if (data := file.read()).startswith(b"\x1f\x8b"):
                data = zlib.decompressobj(wbits=31).decompress(data, _LONGEST_UNPACKED)
            if any(sample in data for sample in samples):
                return True
    return False
