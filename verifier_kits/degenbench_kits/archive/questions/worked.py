"""Worked questions on what GNU tar leaves out and renames, and on what zip updates."""

import re
from fnmatch import fnmatchcase
from itertools import combinations

from degenbench.kit import Puzzle, Question, Stream, fenced, worked_questions

_OF_VCS = (".gitignore", ".gitattributes", ".gitmodules", ".hgignore", "RCS", "SCCS", "_darcs")
_BACKUPS = ("x.c~", ".#x.c", "#x.c#")
_LOOK_ALIKES = (".gitkeep", ".mailmap", ".hgsub", "x.c.bak", "x.c.orig", "#x.c", ".x.c.swp")
_EXCLUDES = (
    "*.o",
    "*.O",
    "tmp",
    "tmp/",
    "./*/tmp",
    "lib/*.c",
    "*/x.c",
    "?/*.o",
    "lib/tmp",
    "*/lib",
)
# Whether each holds for `--exclude` at first.
_MATCHING = {"anchored": False, "ignore-case": False, "wildcards-match-slash": True}
# A pattern, and what it means as a basic and as an extended expression.
_PATTERNS = (
    *((each, each, each) for each in ("^", "v1", "[a-z]*/", "^app", "[0-9]", "/[^/]*/", "app")),
    ("p+", r"p\+", "p+"),
    (r"p\+", "p+", r"p\+"),
    ("v1|app", r"v1\|app", "v1|app"),
    (r"v1\|v1/app", "v1/app|v1", r"v1\|v1/app"),
)


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _exclusions, _transforms, _updates)


def _matches(name: str, pattern: str, *, across_slashes: bool) -> bool:
    is_as_deep = name.count("/") == pattern.count("/")
    return fnmatchcase(name, pattern) and (across_slashes or is_as_deep)


def _is_excluded(name: str, pattern: str, matching: dict[str, bool]) -> bool:
    """A pattern may match any run of components, or if anchored a run from the first on."""
    if matching["ignore-case"]:
        name, pattern = name.lower(), pattern.lower()
    parts = name.split("/")
    return any(
        _matches("/".join(parts[a:b]), pattern, across_slashes=matching["wildcards-match-slash"])
        for a, b in combinations(range(len(parts) + 1), 2)
        if not (a and matching["anchored"])
    )


def _exclusions(stream: Stream) -> Puzzle:
    files: list[str] = []
    for top in "abcd":
        names = ["x.c", "x.o", "y.o", "SKIP", *stream.sample(_OF_VCS, 2), stream.choice(_BACKUPS)]
        for name in [*names, *stream.sample(_LOOK_ALIKES, 2)]:
            folder = stream.choice(("", "", "lib/", "tmp/", "lib/tmp/")[2 * (name == "SKIP") :])
            files.append(f"{top}/{folder}{name}" + "/x" * (name in ("RCS", "SCCS", "_darcs")))
    matching, patterns = dict(_MATCHING), list[tuple[str, dict[str, bool]]]()
    tag = stream.choice(("--exclude-tag=SKIP", "--exclude-tag-under=SKIP"))
    others, lines, kept = stream.shuffled((tag, "--exclude-vcs", "--exclude-backups")), [], {}
    words: list[str] = []
    for top in "abcd":
        start = len(words)
        words += [others.pop()] if others else []
        for option in stream.sample(matching, stream.between(1, 2)):
            matching[option] = not matching[option]
            words.append(f"--{'no-' * (not matching[option])}{option}")
        patterns.append((stream.choice(_EXCLUDES), dict(matching)))
        dot = stream.choice(("", "./"))
        lines.append(" ".join([*words[start:], f"--exclude='{patterns[-1][0]}'", dot + top]))
        tagged = next(it for it in files if it[0] == top and it.endswith("SKIP"))
        for number, file in enumerate(files, start=1):
            is_out = (
                any(_is_excluded(dot + file, *each) for each in patterns)
                or ("--exclude-vcs" in words and not set(_OF_VCS).isdisjoint(file.split("/")))
                or ("--exclude-backups" in words and file.endswith(_BACKUPS))
                or (tag in words and file.startswith(tagged[:-4]) and file != tagged)
                or (tag in words and file == tagged and "under" in tag)
            )
            if file[0] == top and not is_out:
                kept[number] = top
    # The manual does not say which prevails where a pattern matches the tag itself.
    is_settled = not any(
        _is_excluded(dot + file, *each) != _is_excluded(dot + file[:-5], *each)
        for file in files
        if file.endswith("SKIP")
        for dot in ("", "./")
        for each in patterns
    )
    listing = fenced(f"{number:2}  {file}" for number, file in enumerate(files, start=1))
    command = fenced([" \\\n  ".join(["tar -cf ../x.tar", *lines])])
    return f"A folder has these files:{listing}In it, GNU tar 1.34 runs so:{command}", {
        f"Which files under {a} and {b} does the archive hold? Give their numbers, rising, with "
        "commas between.": ", ".join(str(n) for n, top in kept.items() if top in (a, b))
        for a, b in combinations("abcd", 2)
        if is_settled and {a, b} <= set(kept.values())
    }


def _substituted(name: str, pattern: str, replacement: str, flags: str) -> str:
    compiled = re.compile(pattern, re.IGNORECASE * ("i" in flags))
    return compiled.sub(replacement.replace("&", r"\g<0>"), name, count="g" not in flags)


def _transforms(stream: Stream) -> Puzzle:
    def path(end: str) -> str:
        folders = (stream.choice(("app", "v1", "App", "cpp+", "v12")) for _ in range(3))
        return stream.choice(("", "./")) + "/".join([*folders, end])

    names, targets = [path(f"{letter}.txt") for letter in "QRSTUW"], [path("L"), path("M")]
    strip, words, renamed, led = stream.between(1, 2), [], list(names), list(targets)
    for pattern, basic, extended in stream.sample(_PATTERNS, 4):
        flags = "" if "^" in pattern[0] else stream.choice(("", "g"))
        flags += "".join(flag for flag in "ix" if stream.chance(0.3))
        flags += stream.choice(("", "", "S", "R", "r", "s"))
        new = stream.choice(("", "k/", "&&") if "/" in pattern else ("k", "&_", "k/&"))
        new = "k/" if pattern == "^" else "/" if pattern[0] == "/" else new
        words.append(f"--transform='s,{pattern},{new},{flags}'")
        change = (extended if "x" in flags else basic, new, flags)
        renamed = [it if "R" in flags else _substituted(it, *change) for it in renamed]
        led = [it if "S" in flags else _substituted(it, *change) for it in led]
    words.insert(stream.between(0, 3), f"--strip-components={strip}")
    places = ["/".join(it.split("/")[strip:]) for it in renamed]
    is_plain = all(re.fullmatch(r"[\w+]+(/[\w+]+)*/.\.txt", it) for it in places)
    is_plain &= not any("//" in it for it in renamed)
    lines = [*names[:4], *(f"{a} -> {b}" for a, b in zip(names[4:], targets, strict=True))]
    text = (
        f"An archive has four files and two symbolic links:{fenced(lines)}GNU tar 1.34 extracts it "
        "into an empty folder:" + fenced([" \\\n  ".join(["tar -xf ../x.tar", *words])])
    )
    return text, {
        f"At which paths are {names[a][-5:]} and {names[b][-5:]} then, and what does `readlink` "
        f"print for {names[4 + link][-5:]}? Answer as in `a/b/X.txt, c/Y.txt, d/e`.": (
            f"{places[a]}, {places[b]}, {led[link]}"
        )
        for a, b in combinations(range(4), 2)
        for link in (0, 1)
        if is_plain
    }


def _selections(
    stream: Stream, mode: str, files: dict[str, tuple[int, int]]
) -> dict[str, set[str]]:
    """Arguments for zip, and the files that they select."""

    def named(pattern: str, *, across_slashes: bool = True) -> set[str]:
        return {it for it in files if _matches(it, pattern, across_slashes=across_slashes)}

    pattern = stream.choice(("*.o", "b.o", "src/*.c", "*/a.c", "src/old", "src/old/*"))
    day, folder = stream.between(12, 15), stream.choice(("src", "doc"))
    later, every = {it for it in files if files[it][1] >= day}, set(files)
    if mode == "-d":
        return {
            f"x.zip '{pattern}'": named(pattern),
            f"-ws x.zip '{pattern}'": named(pattern, across_slashes=False),
            f"-t 05{day}2024 x.zip '{folder}/*'": named(f"{folder}/*") & later,
        }
    others = every - named(pattern)
    return {
        f"-r x.zip {folder}": named(f"{folder}/*"),
        f"-r x.zip . -x '{pattern}'": others,
        f"-r x.zip . -ws -x '{pattern}'": every - named(pattern, across_slashes=False),
        # A list of patterns runs on to the next option or `@`, unless it touches its option.
        f"-r x.zip src -x '{pattern}' doc": named("src/*") & others,
        f"-r x.zip src -x '{pattern}' @ doc": others,
        f"-r x.zip src -x'{pattern}' doc": others,
        f"-r x.zip . -i '*.c' 'doc/*' -x '{pattern}'": (named("*.c") | named("doc/*")) & others,
        f"-r -t 05{day}2024 x.zip .": later,
        f"-r -tt 05{day}2024 x.zip .": every - later,
    }


def _updates(stream: Stream) -> Puzzle:
    names = [f"{folder}/{name}" for folder in ("src", "src/old", "doc") for name in ("a.c", "b.o")]
    sizes, lines = iter(stream.sample(range(100, 1000), 99)), []
    # The size of each file, and its day in May.
    disk, archive = dict[str, tuple[int, int]](), dict[str, tuple[int, int]]()

    def put(name: str) -> None:
        disk[name] = next(sizes), stream.between(11, 15)
        lines.append(f"put {name} {disk[name][0]} 2024-05-{disk[name][1]}")

    for step in range(7):
        for name in stream.sample(names, 3) if step else names:
            put(name)
        mode = stream.choice(("", "-u", "-u", "-f", "-FS", "-d")) if step else ""
        selections = _selections(stream, mode, archive if mode == "-d" else disk)
        if mode == "-u":
            selections["x.zip"] = set(archive)
        selection = stream.choice(list(selections)) if step else next(iter(selections))
        lines.append(" ".join(f"zip {mode} {selection}".split()))
        chosen = sorted(selections[selection])
        if mode == "-FS" and chosen:
            archive.clear()
        for name in chosen:
            is_newer = disk[name][1] > archive[name][1] if name in archive else mode == "-u"
            if mode == "-d":
                archive.pop(name, None)
            elif is_newer or mode in ("", "-FS"):
                archive[name] = disk[name]
        if not archive or not (chosen or mode == "-d"):
            return "", {}
    text = (
        "`put` writes a file of so many bytes, makes its folders, and dates it to noon on a day. "
        f"These commands run on Linux in an empty folder, with Info-ZIP's zip 3.0:{fenced(lines)}"
    )
    return text, {
        f"Which sizes have {', '.join(asked)} in x.zip then? Give 0 for one that is missing, with "
        "commas between.": ", ".join(str(archive.get(name, (0,))[0]) for name in asked)
        for asked in combinations(names, 5)
    }
