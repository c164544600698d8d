"""Worked questions on conffiles, apt's preferences, and failing maintainer scripts."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from degenbench.kit import Puzzle, Question, Stream, fenced, worked_questions


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _conffiles, _priorities, _scripts)


@dataclass
class _Conffile:
    """Its content on disk, and in the last version that dpkg installed."""

    on_disk: str = "none"
    recorded: str = ""

    def install(self, shipped: str, forced: list[str]) -> None:
        is_due = self.on_disk == "none" and (not self.recorded or "miss" in forced)
        # A deletion is an edit too, and the default action keeps an edit.
        is_asked = shipped != self.recorded or "ask" in forced
        is_agreed = is_asked and "new" in forced and "def" not in forced
        if is_due or is_agreed or self.on_disk == self.recorded:
            self.on_disk = shipped
        self.recorded = shipped


def _conffiles(stream: Stream) -> Puzzle:
    files = {name: _Conffile() for name in "abcdefghij"}
    shipped, lines = {name: stream.choice("PQR") for name in files}, []
    later = stream.sample(files, 2)
    for version in range(1, 5):
        edits = {
            name: stream.choice(("none", "none", "L", "P")) for name in stream.sample(files, 4)
        }
        for name, content in sorted(edits.items()):
            files[name].on_disk = content
            lines.append(f"rm -f {name}" if content == "none" else f"echo {content} >{name}")
        if version > 1 and stream.chance(0.25):
            lines.append("dpkg --remove weir")
        elif version > 2:
            dropped = stream.choice(list(shipped))
            del shipped[dropped]
        shipped |= {name: stream.choice("PQR") for name in stream.sample(shipped, 4)}
        present = {name: it for name, it in shipped.items() if version > 1 or name not in later}
        forced = [stream.choice(("old", "new", "new"))]
        forced += [it for it in ("def", "miss", "ask") if stream.chance(0.25)]
        options = ",".join(f"conf{it}" for it in stream.shuffled(forced))
        listed = " ".join(f"{name}={content}" for name, content in present.items())
        lines.append(f"dpkg --force-{options} -i weir_{version}.deb  # {listed}")
        for name, content in present.items():
            files[name].install(content, forced)
    text = (
        "The package weir has only conffiles, in the current folder, and no scripts. Each comment "
        "lists all that a version ships, with the one line in each. The folder starts empty, and "
        f"weir was never installed. With dpkg 1.21 or 1.22, root runs:{fenced(lines)}"
    )
    return text, {
        f"What is then in the files {', '.join(names)}? Give the letters in this order, and `none` "
        "for a missing file, with commas between.": ", ".join(files[it].on_disk for it in names)
        for names in (stream.sample(files, 8) for _ in range(5))
    }


_SUITES = (
    ("one.invalid", {"Origin": "Weir", "Suite": "stable", "Codename": "oak", "Version": "12"}, 500),
    ("two.invalid", {"Origin": "one.invalid", "Suite": "testing", "Codename": "elm"}, 500),
    (
        "one.invalid",
        {"Origin": "Weir Ports", "Suite": "stable-ports", "Codename": "oak-ports"},
        100,
    ),
    ("two.invalid", {"Origin": "Weir", "Suite": "staging", "Codename": "ash", "Version": "14"}, 1),
)
_FLAGS = {500: "", 100: ", NotAutomatic: yes, ButAutomaticUpgrades: yes", 1: ", NotAutomatic: yes"}
# The suites that each pin matches, by their places in `_SUITES`.
_PINS = {
    "origin one.invalid": {0, 2},
    "origin Weir": set[int](),
    "release o=one.invalid": {1},
    "release o=Weir": {0, 3},
    "release a=stable, a=testing": {1},
    "release n=oak, o=Weir, n=ash": {3},
    "release a=oak": set[int](),
    "release testing": {1},
    "release 14": {3},
    "release n=oak": {0},
    "release o=Weir Ports": {2},
    "release a=staging, v=12": set[int](),
}
_SOURCES = {"weir": "weir", "libweir1": "weir", "libweir1:i386": "weir", "weir-doc": "gauge"}
_SUBJECTS = ("src:w*", "src:w*:any", "src:g*", "weir*", "/weir/", "lib*:i386", "lib*")
_FILES = {"10-site": True, "9-site.pref": True, "a.conf": False, "b_1.2": False, "c.d.pref": True}


def _is_subject(subject: str, package: str) -> bool:
    name, _, architecture = package.partition(":")
    pattern, _, wanted = subject.removeprefix("src:").partition(":")
    name = _SOURCES[package] if subject.startswith("src:") else name
    fits = re.search(pattern[1:-1], name) if pattern[0] == "/" else fnmatchcase(name, pattern)
    return bool(fits) and wanted in ("any", architecture)


def _priorities(stream: Stream) -> Puzzle:
    target, figures = stream.between(0, 3), stream.sample(range(110, 980, 10), 10)
    # Falling, so that the first general record that matches is also the highest.
    falling = sorted(figures[:4])
    subjects = stream.shuffled(["*"] * 4 + [stream.choice(_SUBJECTS) for _ in range(6)])
    records = [
        (subject, pin, (falling if subject == "*" else figures).pop())
        for subject, pin in zip(subjects, stream.sample(_PINS, 10), strict=True)
    ]
    files = {name: records[2 * n : 2 * n + 2] for n, name in enumerate(_FILES)}
    read = [record for name, is_read in _FILES.items() if is_read for record in files[name]]

    def priority(package: str, suite: int) -> int:
        fitting = [(subject, n) for subject, pin, n in read if suite in _PINS[pin]]
        specific = [n for it, n in fitting if it != "*" and _is_subject(it, package)]
        general = [n for it, n in fitting if it == "*"]
        return [*specific, *[990] * (suite == target), *general, _SUITES[suite][2]][0]

    suites = [
        f"{n} from {host}: {', '.join(map(': '.join, fields.items()))}{_FLAGS[default]}"
        for n, (host, fields, default) in enumerate(_SUITES, start=1)
    ]
    shown = (
        f"==> {name} <==\n"
        + "\n".join(f"Package: {a}\nPin: {b}\nPin-Priority: {c}\n" for a, b, c in files[name])
        for name in stream.shuffled(files)
    )
    text = (
        "apt 2.6 or 3.0 runs on amd64, with i386 added. Each of four repositories offers the "
        "version of its own number of weir, libweir1 and libweir1:i386 (from the source weir), and "
        f"of weir-doc (from gauge). None is installed. Their hosts and Release files are:"
        f"{fenced(suites)}`APT::Default-Release` is `{_SUITES[target][1]['Codename']}`. All "
        f"preferences are in these files of `preferences.d`:{fenced(shown)}"
    )
    return text, {
        f"What are the priorities of versions 1 to 4 of {one}, and then of {other}? Give eight "
        "numbers with commas between.": ", ".join(
            str(priority(package, suite)) for package in (one, other) for suite in range(4)
        )
        for one in _SOURCES
        for other in _SOURCES
        if one != other
    }


_FALLIBLE = (
    *("prerm upgrade", "prerm failed-upgrade", "preinst install", "preinst upgrade"),
    *("postrm upgrade", "postrm failed-upgrade", "postinst configure", "prerm remove"),
    *("preinst abort-upgrade", "postrm abort-upgrade", "postinst abort-upgrade"),
    "postinst abort-remove",
)


@dataclass
class _Package:
    """What dpkg does to one package (Debian Policy, 6.6 to 6.8)."""

    state: str = "not-installed"
    version: str = ""
    configured: str = ""
    failing: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)

    def call(self, version: str, what: str, argument: str = "") -> bool:
        self.calls.append(f"{version} {what} {argument}".strip())
        return what not in self.failing

    def unpack(self, new: str) -> bool:
        old, call, was_installed = self.version, self.call, self.state == "installed"
        if was_installed and not (
            call(old, "prerm upgrade", new) or call(new, "prerm failed-upgrade", old)
        ):
            if not call(old, "postinst abort-upgrade", new):
                self.state = "half-configured"
            return False
        if self.state in ("not-installed", "config-files"):
            if not call(new, "preinst install", old):
                call(new, "postrm abort-install", old)
                return False
        elif not (is_begun := call(new, "preinst upgrade", old)) or not (
            call(old, "postrm upgrade", new) or call(new, "postrm failed-upgrade", old)
        ):
            is_stuck = is_begun and not call(old, "preinst abort-upgrade", new)
            if is_stuck or not call(new, "postrm abort-upgrade", old):
                self.state = "half-installed"
            elif was_installed and not call(old, "postinst abort-upgrade", new):
                self.state = "unpacked"
            return False
        self.state, self.version = "unpacked", new
        return True

    def configure(self) -> None:
        self.state = "half-configured"
        if self.call(self.version, "postinst configure", self.configured):
            self.state, self.configured = "installed", self.version

    def remove(self) -> None:
        if self.call(self.version, "prerm remove"):
            self.call(self.version, "postrm remove")
            self.state = "config-files"
        elif not self.call(self.version, "postinst abort-remove"):
            self.state = "half-configured"


def _scripts(stream: Stream) -> Puzzle:
    package, lines, results = _Package(), list[str](), []
    for version in map(str, stream.shuffled(range(1, 9))):
        package.failing, package.calls = stream.sample(_FALLIBLE, stream.choice((1, 5, 7))), []
        if package.state == "half-configured":
            command = "--configure weir"
            package.configure()
        elif package.state == "installed" and stream.chance(0.3):
            command = "--remove weir"
            package.remove()
        else:
            action = stream.choice(("--install", "--install", "--unpack"))
            command = f"{action} weir_{version}.deb"
            if package.unpack(version) and action == "--install":
                package.configure()
        failed = [it for it in package.failing if any(it in call for call in package.calls)]
        listed = sorted({*failed, *package.failing[:3]})
        lines.append(f"{len(lines) + 1}. dpkg {command}  # {', '.join(listed)}")
        results.append([*package.calls, package.state])
        if package.state == "half-configured" and "postinst abort-upgrade" in failed:
            break  # Only a reinstallation helps, whose calls the Policy leaves open.
    text = (
        "The package weir has all four maintainer scripts in each version, and was never "
        "installed. Root runs these commands with dpkg 1.21 or 1.22. During each, a script of any "
        f"version fails just if the comment names it with its first argument.{fenced(lines)}"
    )
    return text, {
        f"Which calls do commands {at + 1} to {at + 3} make? For each command, give its calls (the "
        "script's version, its name, and at most its first two arguments, without an empty one) "
        "and then the package's state. Put commas between all, as in `9 postrm purge, "
        "not-installed, 0 preinst install, ...`.": ", ".join(
            it for each in results[at : at + 3] for it in each
        )
        for at in range(1, len(results) - 2)
    }
