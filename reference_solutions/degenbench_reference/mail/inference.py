"""Working out a migration's rules from examples: dates, flags, their merging, and then filing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from degenbench import DegenbenchError
from degenbench_reference.mail.precedent import Example
from degenbench_reference.mail.program import bookkeeping, filed, flags_of, holds

Policy = dict[str, Any]
Test = tuple[str, str, Any]
Case = tuple[Example, dict[str, Any]]

_FLAGS = "DFPRST"


def infer_policy(examples: Sequence[Example]) -> Policy:
    """The rules, as `program` takes them. Raises unless they explain every example."""
    policy = _dating(examples) | {"flags": list(_flag_rules(examples))}
    policy["merge"] = {flag: _merging(examples, policy, flag) for flag in _FLAGS}
    policy["filing"] = list(_filing([(each, each.group.facts(policy)) for each in examples]))
    for each in examples:
        folder, flags = filed(each.group, policy)
        if folder != each.folder or each.flags not in (None, flags):
            raise DegenbenchError(f"no rule explains {each.group.headers('message-id')}")
    return policy


def _dating(examples: Sequence[Example]) -> Policy:
    clocks = ("first", "last", "oldest", "newest", "sent")
    ways = ({"hop": hop, "clock": clock} for hop, clock in product((None, 0, -1), clocks))
    fit = [way for way in ways if all(e.date in (None, e.group.date(way)) for e in examples)]
    if len(fit) != 1:
        raise DegenbenchError(f"{len(fit)} ways of dating mail fit the earlier migration")
    return fit[0]


def _flag_rules(examples: Sequence[Example]) -> Iterator[dict[str, str]]:
    """The marks that always come with a flag, less those that explain nothing further."""
    singles = [
        (each.group.copies[0][1], each.flags)
        for each in examples
        if each.flags is not None and not each.group.copies[1:]
    ]
    marked: dict[tuple[str, str], set[int]] = defaultdict(set)
    having: dict[str, set[int]] = defaultdict(set)
    for number, (message, _) in enumerate(singles):
        for header, value in bookkeeping(message).items():
            having[header].add(number)
            for mark in _marks(header, value):
                marked[header, mark].add(number)
    covered = {(header, "has", mark): found for (header, mark), found in marked.items()}
    covered |= {(h, "lacks", mark): having[h] - found for (h, mark), found in marked.items()}
    for flag in _FLAGS:
        flagged = {number for number, (_, flags) in enumerate(singles) if flag in flags}
        explained: set[int] = set()
        for (header, when, mark), found in sorted(covered.items(), key=lambda p: -len(p[1])):
            if found <= flagged and not found <= explained:
                explained |= found
                yield {"header": header, "when": when, "mark": mark, "flag": flag}


def _marks(header: str, value: str) -> list[str]:
    if header == "x-mozilla-status":
        return [f"{1 << bit:04x}" for bit in range(16) if int(value, 16) >> bit & 1]
    if header == "x-gmail-labels":
        return [label.strip() for label in value.split(",")]
    return list(value) if header in ("status", "x-status") else []


def _merging(examples: Sequence[Example], policy: Policy, flag: str) -> str:
    """The way with the fewest misses, since a filing rule may have set the flag on a few."""
    misses = dict.fromkeys(("any", "all", "first", "last"), 0)
    for each in examples:
        if each.flags is not None and each.group.copies[1:]:
            has = [flag in flags_of(message, policy["flags"]) for _, message in each.group.copies]
            for way, gives in zip(misses, (any(has), all(has), has[0], has[-1]), strict=True):
                misses[way] += gives != (flag in each.flags)
    return min(misses, key=misses.__getitem__)


def _filing(cases: list[Case]) -> Iterator[dict[str, Any]]:
    """A rule comes next if, of the mail that is left, it takes just what lies in its folders."""
    while rule := max(_exact_rules(cases), key=lambda found: found[0], default=None):
        yield rule[1]
        cases = [case for case in cases if not holds(rule[1]["tests"], case[1])]


def _exact_rules(cases: Sequence[Case]) -> Iterator[tuple[int, dict[str, Any]]]:
    by_folder: dict[str | None, list[Case]] = defaultdict(list)
    for example, facts in cases:
        if example.folder != example.group.folder:
            parent, slash, last = (example.folder or "").rpartition("/")
            blanks = (name for name in ("year", "phrase", "label") if str(facts[name]) == last)
            blank = next(blanks, None) if slash else None
            by_folder[f"{parent}/{{{blank}}}" if blank else example.folder].append((example, facts))
    for folder, taken in by_folder.items():
        for tests in _conditions([facts for _, facts in taken]):
            if sum(holds(tests, facts) for _, facts in cases) == len(taken):
                adds = {f for e, facts in taken for f in e.flags or e.logged_flags if not facts[f]}
                yield len(taken), {"tests": tests, "folder": folder, "adds": "".join(sorted(adds))}
                break


def _conditions(taken: Sequence[dict[str, Any]]) -> Iterator[list[Test]]:
    """Those that hold for all of these messages, the simplest first."""
    first, scores = taken[0], [facts["score"] for facts in taken]
    flags: list[Test] = [(flag, "=", first[flag]) for flag in _FLAGS]
    main: list[Test] = [("is_list", "=", True), ("sender", "=", first["sender"]), *flags]
    main.append(("year", "<=", max(facts["year"] for facts in taken)))
    if None not in scores:
        main.append(("score", ">=", min(scores)))
    scopes: list[list[Test]] = [[], [("mailbox", "=", first["mailbox"])]]
    for more, scope, test in product([[], *([each] for each in flags)], scopes, main):
        if all(holds(tests := [test, *scope, *more], facts) for facts in taken):
            yield tests
