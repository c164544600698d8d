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

_HANDLERS = ("proxy_pass", "fastcgi_pass", "scgi_pass", "uwsgi_pass", "grpc_pass", "stub_status")
_REDIRECTS = ("rewrite", "try_files", "index", "error_page")
_SUBREQUESTS = ("ssi", "add_before_body", "add_after_body")
_SCRIPTS = ("perl", "perl_set", "js_import", "content_by_lua_block", "content_by_lua_file")
_COOKIES = re.compile(r"\$http_cookie\b|\$cookie_\w+", re.IGNORECASE)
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
        real = os.path.realpath(path)
        folders = map(os.path.realpath, (*private, *_WAYS_BACK))
        is_near = any(os.path.commonpath([real, each]) in (real, each) for each in folders)
        if os.path.exists(real) and (is_near or _holds_copy(real, samples)):
            return f"it serves files from {path}"
    return None


def _sets_cookies(settings: Directive) -> bool:
    """By the header, by the variables that stand for it, or by a line break in any other."""
    for each in settings.within("proxy_set_header", "proxy_method", "proxy_pass", "set", "map"):
        words = [*each.arguments, *(word for entry in each.block for word in entry.arguments)]
        if "\n" in "".join(words):
            return True
        if each.name in ("set", "map") and _COOKIES.match(words[each.name == "map"]):
            return True
        if words[0].lower() == "cookie" and _COOKIES.sub("", words[1]) not in ("", "session="):
            return True
    return False


class _Reach:
    def __init__(self, settings: Directive) -> None:
        self._has_conditions = any(settings.within("if", "map"))
        self._has_subrequests = any(settings.within(*_SUBREQUESTS))
        self._may_waive = any(each.arguments == ["any"] for each in settings.within("satisfy"))
        self._targets = [
            target.partition("?")[0]
            for each in settings.within(*_REDIRECTS)
            if each.arguments[-1] not in ("permanent", "redirect") or each.name != "rewrite"
            for target in each.arguments[each.name == "rewrite" :]
            if not re.match(r"https?://|\$scheme", target)
        ]
        # nginx can be its own upstream, and so send itself to an internal location.
        self._is_own_guide = any(
            each.arguments[0].lower() == "x-accel-redirect"
            for each in settings.within("add_header")
        )

    def below(self, way: list[Directive]) -> Iterator[str]:
        """The files and folders that the last block of `way`, or one in it, can serve."""
        for block in way[-1].own("http", "server", "location", "if"):
            inner = [*way, block]
            if block.name != "http" and self._serves_files(inner):
                yield from self._paths(inner)
            yield from self.below(inner)

    def _serves_files(self, way: list[Directive]) -> bool:
        place = _place(way)
        if any(place.own(*_HANDLERS)) or (way[-1].own("return") and not _breaks_off(way[-1])):
            return False
        if place.name == "server":
            # It serves what no location takes.
            return not any(each.arguments in (["/"], ["^~", "/"]) for each in place.own("location"))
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
        return ".." in path or "$" in re.sub(tame, "", path)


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
    return way[-2] if way[-1].name == "if" else way[-1]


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
