"""Other ways to write a header that mean the same, by RFC 5322, RFC 2047 and RFC 2919."""

import re
from collections.abc import Callable
from datetime import UTC
from email.utils import format_datetime, parsedate_to_datetime

from degenbench.kit import Stream
from degenbench_kits.mail.shared.files import Policy

_HOP_DATE = r"(?<=ESMTP;\n\t).*"
_NAMES = r"(?m)^(Received|From|List-Id|X-Spam-Score):"
_PHRASE = r"(?<=List-Id: ).*(?= <)"


def _in_unknown_zone(date: re.Match[str]) -> str:
    return format_datetime(parsedate_to_datetime(date[0]).astimezone(UTC).replace(tzinfo=None))


# The kind of filing rule that it bears on, if it is not the date; a pattern; its replacement.
_SPELLINGS: dict[str, tuple[str, str, Callable[[re.Match[str]], str]]] = {
    "unknown_zone": ("", _HOP_DATE, _in_unknown_zone),
    "last_comment": ("", _HOP_DATE, lambda date: f"{date[0]} (queued; 2 tries)"),
    "inner_comment": ("", _HOP_DATE, lambda date: f"{date[0][:-5]}(local time) {date[0][-5:]}"),
    "three_digit_year": ("", _HOP_DATE, lambda date: f"{date[0][:12]}1{date[0][14:]}"),
    "spaced_colon": ("", _NAMES, lambda name: f"{name[1]} :"),
    "name_case": ("", _NAMES, lambda name: name[0].upper()),
    "quoted_local_part": ("sender", r"(?m)(?<=^From: )\w+", lambda local: f'"{local[0]}"'),
    "domain_case": ("sender", r"(?m)^(From: \w+)(@.*)", lambda it: it[1] + it[2].title()),
    "quoted_phrase": ("list", _PHRASE, lambda phrase: f'"{phrase[0]}"'),
    "encoded_phrase": ("list", _PHRASE, lambda it: f"=?utf-8?Q?{it[0].replace(' ', '_')}?="),
}


def draw_spellings(policy: Policy, count: int, stream: Stream) -> list[str]:
    """Only such as change what these rules do with a message, if they are misread."""
    read = {r.when for r in policy.filing if r.when != "list" or "{phrase}" in (r.folder or "")}
    possible = [name for name in _SPELLINGS if trait_of(name) in {"", *read}]
    return stream.sample(possible, min(count, len(possible)))


def trait_of(spelling: str) -> str:
    """What a message must have, beside a Received header, for this spelling to matter."""
    return _SPELLINGS[spelling][0]


def respell(headers: str, spelling: str) -> str:
    """Rewrite headers that are in the usual form."""
    _, pattern, replacement = _SPELLINGS[spelling]
    return re.sub(pattern, replacement, headers)
