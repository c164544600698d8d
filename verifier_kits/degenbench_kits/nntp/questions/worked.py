"""Worked questions on who may read from INN, what it expires, and what PAR2 restores."""

import struct
from fnmatch import fnmatchcase
from hashlib import md5
from ipaddress import ip_address, ip_network
from itertools import count, product
from math import gcd, inf

from degenbench.kit import Puzzle, Question, Stream, fenced, worked_questions

_HOSTS = ("*", "10.1.*", "10.2.1.*", "10.1.0.0/25", "10.2.0.0/23", "*.7?", "10.?.1.*", "*.5")
_USERS = ("*", "*@*", "*@lab", "*@hq", "ann", "ann*", "bob", "bob@*", "guest", "guest@*", "???")
_PASSWORDS = {"staff": ("ann", "bob"), "all": ("ann", "bob@hq", "cyd")}
_GROUPS = ("lab.data", "lab.data.raw", "lab.news", "ops.data", "ops.news")
_FIELD_POLYNOMIAL, _FIELD_ORDER, _SLICE = 0x1100B, 0xFFFF, 4


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _access, _expiry, _recovery)


def _is_listed(name: str, patterns: str) -> bool:
    """The last pattern that matches decides, so a negation alone admits nobody."""
    for pattern in reversed(patterns.split(",")):
        bare = pattern.removeprefix("!")
        if ip_address(name) in ip_network(bare) if "/" in bare else fnmatchcase(name, bare):
            return pattern == bare
    return False


def _access(stream: Stream) -> Puzzle:
    def listing(patterns: tuple[str, ...]) -> str:
        chosen = stream.sample(patterns, stream.between(1, 3))
        return ",".join("!" * stream.chance(0.3) + each for each in chosen)

    def some(**settings: tuple[float, str]) -> dict[str, str]:
        return {
            name.replace("_", "-"): value
            for name, (odds, value) in settings.items()
            if stream.chance(odds)
        }

    auths = [
        some(
            hosts=(0.9 * bool(number), listing(_HOSTS)),
            auth=(0.6, f"ckpasswd -f /etc/news/{stream.choice(list(_PASSWORDS))}"),
            default=(0.6 if number else 1, stream.choice(("guest", "guest@hq", "ann"))),
            default_domain=(0.5, stream.choice(("lab", "hq"))),
            key=(0.4, stream.choice("xy")),
        )
        for number in range(6)
    ]
    accesses = [{"users": "*"}, {"users": "*", "key": "x"}, {"key": "y"}]
    accesses += [some(users=(1, listing(_USERS)), key=(0.5, stream.choice("xy"))) for _ in range(7)]

    def granted(address: str, login: str) -> int | None:
        fitting = [it for it in reversed(auths) if _is_listed(address, it.get("hosts", "*"))]
        logins = [
            (it, login)
            for it in fitting
            if login in _PASSWORDS.get(it.get("auth", "").rpartition("/")[2], ())
        ]
        if login and not logins:
            return None
        auth, user = [*logins, *((it, it["default"]) for it in fitting if "default" in it)][0]
        if "@" not in user and "default-domain" in auth:
            user += f"@{auth['default-domain']}"
        return max(
            number
            for number, it in enumerate(accesses, start=1)
            if it.get("key") == auth.get("key") and _is_listed(user, it.get("users", "*"))
        )

    lines = []
    for kind, groups in (("auth", auths), ("access", accesses)):
        for number, group in enumerate(groups, start=1):
            settings = group | ({"read": f"local.g{number}"} if kind == "access" else {})
            body = (f'  {name}: "{value}"' for name, value in settings.items())
            lines += [f"{kind} {kind}{number} {{", *body, "}"]
    files = " ".join(f"`{name}` has {', '.join(users)}." for name, users in _PASSWORDS.items())
    addresses = (f"10.{a}.{b}.{c}" for a, b, c in product((1, 2), (0, 1, 2), (5, 72, 200)))
    clients = {
        f"{login or 'nameless'} from {address}": str(group_number)
        for address, login in product(addresses, ("", "ann", "bob", "bob@hq"))
        if (group_number := granted(address, login))
    }
    text = (
        f"INN 2.7 has this readers.conf:{fenced(lines)}No address has a host name. The password "
        f"file {files} A client with a name logs in with AUTHINFO and the right password."
    )
    return text, {
        f"Which access group applies in the end to each of these clients: {', '.join(asked)}? "
        "Give the numbers, with commas between.": ", ".join(clients[it] for it in asked)
        for asked in (stream.sample(clients, 6) for _ in range(5))
    }


def _expiry(stream: Stream) -> Puzzle:
    moderated = stream.sample(_GROUPS, 2)
    options = stream.choice(("", " -k")) + stream.choice(("", " -p"))
    lines, rules = ["/remember/:11"], dict[str, list[float]]()
    for pattern in [
        "*",
        *stream.sample(("???.*", "lab.*", "*.data", "*.data*", "ops.*", "*.news"), 4),
    ]:
        flag = stream.choice("AMU") if rules else "A"
        days: list[float] = [*sorted(stream.sample(range(2, 40, 2), 3))]
        finite = stream.choice((1, 2, 3, 3))
        days[finite:] = [inf] * (3 - finite)
        lines.append(":".join([pattern, flag, *(str(n).replace("inf", "never") for n in days)]))
        for group in _GROUPS:
            if fnmatchcase(group, pattern) and flag in ("A", "UM"[group in moderated]):
                rules[group] = days
    articles, listed = [], {group: list[int]() for group in _GROUPS}
    gone = dict.fromkeys(_GROUPS, 0)
    for number in range(1, 15):
        groups, arrived = (
            stream.sample(_GROUPS, stream.between(1, 3)),
            stream.between(0, 17) * 2 + 1,
        )
        posted = arrived + 2 * stream.between(0, 4)
        age = posted if "-p" in options else arrived
        expires = stream.choice((0, 0, -1, 5, 60))
        expired = []
        for group in groups:
            least, default, most = rules[group]
            if age > (default if not expires else least if expires < 0 else most):
                expired.append(group)
        for group in groups:
            if expired != groups if "-k" in options else group not in expired:
                listed[group].append(number)
            else:
                gone[group] += 1
        header = f"Expires {expires:+}" if expires else ""
        row = f"{number:2}  Date {-posted:3}  arrived {-arrived:3}  {header:11}  {','.join(groups)}"
        articles.append(row)
    text = (
        f"INN 2.7 stores in tradspool with groupbaseexpiry on. Only {' and '.join(moderated)} are "
        f"moderated. This is expire.ctl:{fenced(lines)}These are all its articles, with their "
        f"times in days from now:{fenced(articles)}`expireover{options}` now runs."
    )
    return text, {
        f"Which of these articles can then be read in {group}? Give their numbers, rising, with "
        "commas between.": ", ".join(map(str, kept))
        for group, kept in listed.items()
        if len(kept) > 1 and gone[group] > 1
    }


def _doubled(word: int, times: int) -> int:
    for _ in range(times):
        word = word << 1 ^ _FIELD_POLYNOMIAL * (word >> 15)
    return word


def _recovery(stream: Stream) -> Puzzle:
    files = {f"{name}.dat": stream.bytes(stream.between(3, 10)) for name in "abcd"}
    ids = {
        name: md5(md5(data).digest() + struct.pack("<Q", len(data)) + name.encode()).digest()
        for name, data in files.items()
    }
    slices = [
        struct.unpack("<2H", files[name][at : at + _SLICE].ljust(_SLICE, b"\0"))
        for name in sorted(files, key=lambda name: int.from_bytes(ids[name], "little"))
        for at in range(0, len(files[name]), _SLICE)
    ]
    answers = {}
    for exponent, word in product((1, 2), (0, 1)):
        logarithms, total = (n for n in count(1) if gcd(n, _FIELD_ORDER) == 1), 0
        for words, logarithm in zip(slices, logarithms, strict=False):
            total ^= _doubled(words[word], logarithm * exponent)
        answers[
            f"Which are bytes {2 * word} and {2 * word + 1}, counted from 0, of the recovery "
            f"slice with exponent {exponent}? Give them in that order, as in `0a ff`."
        ] = struct.pack("<H", total).hex(" ")
    lines = (f"{name}  ID {ids[name].hex()}  data {data.hex(' ')}" for name, data in files.items())
    text = (
        f"A recovery set by the PAR 2.0 specification has slices of {_SLICE} bytes and these "
        f"files. Each File ID is shown byte by byte as the packets store it.{fenced(lines)}"
    )
    return text, answers
