"""Worked questions on an article as it is sent, a reader's session, and a PAR2 set."""

from itertools import combinations

from degenbench.kit import Puzzle, Question, Stream, fenced, hex_dump, worked_questions

_CRITICAL = b"\0\n\r="


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _yenc, _session, _recovery)


def _yenc(stream: Stream) -> Puzzle:
    data, wire = b"", b""
    for _ in range(7):
        letters = b"." * stream.choice((0, 1, 2)) + bytes(
            stream.choice(_CRITICAL + b"\t.}") if stream.chance(0.3) else stream.between(0, 255)
            for _ in range(stream.between(13, 16))
        )
        # An encoder may escape any byte, and some escape tabs.
        line = b"".join(
            bytes([61, (each + 64) % 256] if each in _CRITICAL + b"\t" else [each])
            for each in letters
        )
        wire += b"." * line.startswith(b".") + line + b"\r\n"
        data += bytes((each - 42) % 256 for each in letters)
    begin = stream.between(10_000, 900_000)
    text = (
        f"An NNTP server answers BODY. These bytes arrive after the line `=ypart begin={begin} "
        f"end={begin + len(data) - 1}`, and before `=yend`:{hex_dump(wire)}"
    )
    return text, {
        f"Which six bytes has the decoded file from offset {begin - 1 + at} on, counted from 0? "
        "Answer in hexadecimal.": data[at : at + 6].hex(" ")
        for at in range(len(data) // 2, len(data) - 6)
    }


def _session(stream: Stream) -> Puzzle:
    group, numbers = "alt.binaries.station-data", [1, *sorted(stream.sample(range(2, 30), 8))]
    commands, place, named = [f"GROUP {group}"], 0, {}
    while len(commands) < 40:
        number, verb = stream.between(1, 30), stream.choice(("STAT", "HEAD", "BODY"))
        number = stream.choice(numbers) if stream.chance(0.5) else number
        moves = {
            "NEXT": place + 1,
            "LAST": place - 1,
            verb: place,
            f"{verb} {number}": numbers.index(number) if number in numbers else -1,
        }
        others = {
            f"{verb} <{stream.choice(numbers)}@station.invalid>": place,
            f"OVER {stream.choice(numbers)}-": place,
            f"GROUP {group}.old": place,
            f"LISTGROUP {group} {stream.choice(numbers)}-": 0,
        }
        if stream.chance(0.35):
            commands.append(stream.choice(list(others)))
            place = others[commands[-1]]
            continue
        commands.append(stream.choice(["NEXT", "LAST", *moves]))
        is_found = 0 <= moves[commands[-1]] < len(numbers)
        place = moves[commands[-1]] if is_found else place
        named[len(commands)] = numbers[place] if is_found else 0
    text = (
        f"A server that follows RFC 3977 has one group, {group}, with the articles "
        f"{', '.join(map(str, numbers))}. Article N has the Message-ID <N@station.invalid>. "
        f"A client sends:{fenced(f'{n:2}  {each}' for n, each in enumerate(commands, start=1))}"
    )
    return text, {
        f"Which article numbers do the replies to commands {', '.join(map(str, asked))} name? "
        "Give 0 for an error, with commas between.": ", ".join(str(named[n]) for n in asked)
        for asked in (sorted(stream.sample(named, min(8, len(named)))) for _ in range(5))
    }


def _recovery(stream: Stream) -> Puzzle:
    block, article = 4 * stream.between(900, 2400), stream.between(5000, 9000)
    sizes = {f"part{n}.rar": stream.between(60_000, 110_000) for n in (1, 2, 3)}
    parts = [(name, n) for name, size in sizes.items() for n in range(-(-size // article))]
    lacking = {server: {part for part in parts if stream.chance(0.6)} for server in "ABCD"}

    def blocks_in(name: str, number: int) -> set[tuple[str, int]]:
        first, last = number * article, min((number + 1) * article, sizes[name]) - 1
        return {(name, each) for each in range(first // block, last // block + 1)}

    lines = [f"{name} has {size} bytes" for name, size in sizes.items()]
    lines += [
        f"server {server} lacks of {name}: "
        + " ".join(str(n + 1) for file, n in sorted(lost) if file == name)
        for server, lost in lacking.items()
        for name in sizes
    ]
    text = (
        f"Three files were posted in articles of {article} decoded bytes, numbered from 1 in each "
        f"file. Their PAR2 set has blocks of {block} bytes, no two alike.{fenced(lines)}"
    )
    return text, {
        f"You fetch what servers {a} and {b} have between them, and leave holes for the rest. "
        "How many recovery blocks does the repair take?": len(
            {each for part in lacking[a] & lacking[b] for each in blocks_in(*part)}
        )
        for a, b in combinations(lacking, 2)
    }
