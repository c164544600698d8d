"""Worked questions on the order of versions, apt's preferences, and a failed upgrade."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from string import ascii_uppercase

from degenbench.kit import Puzzle, Question, Stream, fenced, worked_questions

# Each is in dpkg's order.
_ENDINGS = (
    "~~",
    "~~a",
    "~",
    "~rc9",
    "~rc10",
    "~+",
    "",
    "Z",
    "a",
    "+",
    "+b1",
    "-1",
    ".",
    ".1~",
    ".1",
)
_REVISIONS = ("0", "1~bpo1", "1", "1a", "1+b1", "1.1", "02", "10")
_SUITES = {
    "main": ("", 500),
    "updates": ("", 500),
    "backports": (", NotAutomatic: yes, ButAutomaticUpgrades: yes", 100),
    "staging": (", NotAutomatic: yes", 1),
}
_PRIORITIES = (-10, 50, 100, 400, 500, 600, 990, 1000)
_CALLS = (
    *("old prerm upgrade", "new prerm failed-upgrade", "old postinst abort-upgrade"),
    *("new preinst upgrade", "new postrm abort-upgrade", "old postrm upgrade"),
    *("new postrm failed-upgrade", "old preinst abort-upgrade", "new postinst configure"),
    *("new prerm upgrade", "old postrm abort-upgrade", "new preinst install"),
)


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _versions, _candidates, _failed_upgrades)


def _versions(stream: Stream) -> Puzzle:
    base = stream.between(1, 8)
    starts = (f"{base}.4", f"{base}.04", f"0:{base}.4")
    endings = sorted(stream.sample(range(len(_ENDINGS)), 9))
    ordered = [
        stream.choice(starts) + f"{_ENDINGS[n]}-{_REVISIONS[r]}"
        for n in endings
        for r in sorted(stream.sample(range(len(_REVISIONS)), stream.between(1, 3)))
    ][:26]
    letters = stream.sample(ascii_uppercase[: len(ordered)], len(ordered))
    lines = sorted(f"{letter}  {version}" for letter, version in zip(letters, ordered, strict=True))
    return f"A package has had these versions:{fenced(lines)}", {
        f"Sorted by dpkg from the lowest, which are in places {at + 1} to {at + 6}? Give their "
        "six letters as one word.": "".join(letters[at : at + 6])
        for at in range(len(letters) - 5)
    }


def _candidates(stream: Stream) -> Puzzle:
    names = ("libsluice1", "libgauge2", "gauge-tools", "sluice", "weir", "weir-doc")
    offered = {name: {suite: stream.between(1, 6) for suite in _SUITES} for name in names}
    installed = {name: stream.between(1, 4) for name in names}
    pins = [
        (
            subject,
            f"version {stream.between(1, 6)}.*"
            if subject != "*" and stream.chance(0.4)
            else f"release a={stream.choice(list(_SUITES))}",
            stream.choice(_PRIORITIES),
        )
        for subject in stream.shuffled(["*"] * 3 + ["lib*", "weir*", *stream.sample(names, 5)])
    ]

    def priority(name: str, version: int) -> int:
        suites = [suite for suite, each in offered[name].items() if each == version]
        marks = {f"version {version}.*", *(f"release a={suite}" for suite in suites)}
        for subject, pin, figure in pins:
            if subject != "*" and fnmatchcase(name, subject) and pin in marks:
                return figure
        general = (
            next((n for *it, n in pins if it == ["*", f"release a={suite}"]), _SUITES[suite][1])
            for suite in suites
        )
        return max([*general, *[100] * (version == installed[name])])

    def candidate(name: str) -> str:
        ranked = [(priority(name, it), it) for it in {installed[name], *offered[name].values()}]
        fit = [(n, it) for n, it in ranked if n > 0 and (it >= installed[name] or n >= 1000)]
        return f"{max(fit)[1]}.0" if fit else "none"

    sources = [
        f"Suite: {suite}{marks}: " + ", ".join(f"{name} {offered[name][suite]}.0" for name in names)
        for suite, (marks, _) in _SUITES.items()
    ]
    sources.append("Installed: " + ", ".join(f"{name} {it}.0" for name, it in installed.items()))
    records = "\n\n".join(f"Package: {a}\nPin: {b}\nPin-Priority: {c}" for a, b, c in pins)
    text = f"apt 2 sees these versions:{fenced(sources)}Its preferences are:{fenced([records])}"
    return text, {
        f"What are the candidates of {', '.join(asked)}? Answer as in `1.0, none, 3.0, 2.0`.": (
            ", ".join(map(candidate, asked))
        )
        for asked in (stream.sample(names, 4) for _ in range(5))
    }


def _upgrade(failing: set[int]) -> Iterator[int]:
    """The calls that dpkg makes, by their places in `_CALLS` (Debian Policy, 6.6)."""
    for call, remedies, unwinding in ((0, [1], [2]), (3, [], [4, 2]), (5, [6], [7, 4, 2])):
        for each in (call, *remedies):
            yield each
            if each not in failing:
                break
        else:
            for each in unwinding:
                yield each
                if each in failing:
                    break
            return
    yield 8


def _failed_upgrades(stream: Stream) -> Puzzle:
    letters = stream.sample(ascii_uppercase[: len(_CALLS)], len(_CALLS))
    lines = sorted(f"{letter}  {call}" for letter, call in zip(letters, _CALLS, strict=True))
    text = (
        "`dpkg -i` upgrades an installed package. These letters stand for a maintainer script of "
        f"the old or the new version, with its first argument:{fenced(lines)}"
    )
    return text, {
        f"Calls {', '.join(sorted(letters[n] for n in failing))} would exit with 1, and all others "
        "with 0. Which calls does dpkg make? Give their letters in order, as one word.": "".join(
            letters[n] for n in _upgrade(failing)
        )
        for failing in (set(stream.sample(range(len(_CALLS)), 5)) for _ in range(8))
    }
