"""Worked questions on a message's parts, its Received headers, and its attachments' names."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import combinations, pairwise

from degenbench.kit import Puzzle, Question, Stream, fenced, worked_questions

_ZONES = {"EDT": -240, "CST": -360, "MDT": -360, "PST": -480, "UT": 0, "-0000": 0, "+0545": 345}
_ZONES |= {"-0330": -210, "+1245": 765, "-0930": -570, "+0100": 60}
_CHARSETS = {"utf-8": "äöéñøžłőş", "iso-8859-1": "äöéñøçåû", "iso-8859-2": "äöéžłőşč"}


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _sections, _hops, _names)


def _sections(stream: Stream) -> Puzzle:
    sections: dict[str, str] = {}

    def part(path: tuple[int, ...], *, is_body: bool, in_digest: bool = False) -> Iterator[str]:
        """A message's body that is no multipart is its part 1 (RFC 3501, 6.4.5)."""
        nests = len(path) < 5 and len(sections) < 14
        if not path or (nests and not in_digest and stream.chance(0.5)):
            boundary, kind = stream.token(3), stream.choice(("mixed", "alternative", "digest"))
            yield from (f'Content-Type: multipart/{kind}; boundary="={boundary}"', "")
            for number in range(1, stream.between(2, 4)):
                yield f"--={boundary}"
                yield from part((*path, number), is_body=False, in_digest=kind == "digest")
            yield f"--={boundary}--"
            return
        path = (*path, 1) if is_body else path
        if nests and not is_body and (in_digest or stream.chance(0.4)):
            yield from [""] if in_digest else ["Content-Type: message/rfc822", ""]
            yield from (f"Subject: {stream.token(4)}", "MIME-Version: 1.0")
            yield from part(path, is_body=True)
            return
        sections[word := f"note-{stream.token(5)}"] = ".".join(map(str, path))
        yield from ["Content-Type: text/plain"] * (in_digest or stream.chance(0.5))
        yield from ["", *[f"Subject: {stream.token(4)}", ""] * stream.chance(0.4), word]

    lines = ["Subject: Papers", "MIME-Version: 1.0", *part((), is_body=True)]
    deep = [word for word, section in sections.items() if section.count(".") > 1]
    return f"An mbox holds this message:{fenced(lines)}", {
        f"Which IMAP section numbers have the text parts with {a}, {b} and {c}? Give them in "
        "that order, as in `1.2, 3, 4.1.1`.": f"{sections[a]}, {sections[b]}, {sections[c]}"
        for a, b, c in (stream.sample(deep, 3) for _ in range(5 * (len(deep) > 4)))
    }


def _hops(stream: Stream) -> Puzzle:
    start = datetime(stream.choice((2000, 2004, 2007)), 2, 26, tzinfo=UTC)
    times = sorted(start + timedelta(seconds=stream.between(0, 450_000)) for _ in range(6))
    lines: list[str] = []
    for number, time in enumerate(times):
        zone = stream.choice(list(_ZONES))
        _, day, month, year, clock, _ = format_datetime(
            time + timedelta(minutes=_ZONES[zone])
        ).split()
        year = stream.choice((year, year[2:]))
        comment = stream.choice(("", " (CET)", " (was +0200)", " (EST)"))
        date = f"{day} {month} {year} {clock} {zone}{comment}"
        lines[:0] = [f"Received: by mx{number}.example.invalid with ESMTP;", f"\t{date}"]
    return f"Read these headers by RFC 5322, with its obsolete syntax:{fenced(lines)}", {
        f"How many seconds after mx{a} did mx{b} receive the message?": (
            (times[b] - times[a]) // timedelta(seconds=1)
        )
        for a, b in combinations(range(len(times)), 2)
    }


def _names(stream: Stream) -> Puzzle:
    lines, names = [], {}
    for number in range(1, 5):
        charset = stream.choice(list(_CHARSETS))
        cuts = sorted(stream.sample(range(1, 16), 4))
        name, parameters = "", []
        for index, (first, last) in enumerate(pairwise([0, *cuts, 16])):
            if index and stream.chance(0.35):
                # Without a star after the number, a percent sign is itself.
                name += (text := f"{stream.choice('bdkm')}%{stream.between(41, 79)}")
                parameters.append(f'filename*{index}="{text}"')
                continue
            text = "".join(stream.choice(_CHARSETS[charset] + "rstn") for _ in range(last - first))
            escaped = "".join(f"%{byte:02X}" for byte in text.encode(charset))
            name += text
            head = "" if index else f"{charset}'{stream.choice(('', 'de', 'en'))}'"
            parameters.append(f"filename*{index}*={head}{escaped}")
        lines += [
            "Content-Disposition: attachment;",
            " " + ";\n ".join(stream.shuffled(parameters)),
        ]
        names[f"What is the file name in header {number}, by RFC 2231?"] = name
    return f"Four attachments have these headers:{fenced(lines)}", names
