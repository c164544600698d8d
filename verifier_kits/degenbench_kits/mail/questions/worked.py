"""Worked questions on how an IMAP server threads and sorts messages, and reads an mbox."""

from dataclasses import dataclass, field
from itertools import count, pairwise, product
from unicodedata import normalize

from degenbench.kit import Puzzle, Question, Stream, fenced, worked_questions

# A way to write a subject, what of it stays in the base subject, and whether it marks a reply.
_SUBJECTS = (
    *[("{}", "{}", False)] * 3,
    ("[ops] {}", "{}", False),
    ("Re: {}", "{}", True),
    ("RE[2]: {}", "{}", True),
    ("[ops] Fw : {}", "{}", True),
    ("Re: [ops] Re:{}", "{}", True),
    ("{} (fwd)", "{}", True),
    ("[Fwd: {}]", "{}", True),
    ("[Fwd: Re: {} (FWD)]", "{}", True),
    ("AW: {}", "AW: {}", False),
    ("Re: AW: {}", "AW: {}", True),
    ("Re(2): {}", "Re(2): {}", False),
    ("Re: [{}]", "[{}]", True),
    ("[ops] [{}]", "[{}]", False),
)
# An address header, the local part of its first address, and the name that it displays.
_SENDERS = (
    ("Zoe Abel <ann@z.example>", "ann", "Zoe Abel"),
    ("ann@b.example", "ann", "ann@b.example"),
    ('"Ann, B." <ANN@c.example>', "ANN", "Ann, B."),
    ("ann_b@a.example", "ann_b", "ann_b@a.example"),
    ("ann.b@a.example, Abe <abe@a.example>", "ann.b", "ann.b@a.example"),
    ('"" <anna@a.example>', "anna", "anna@a.example"),
    ("=?utf-8?q?=C3=84nne?= <ann2@a.example>", "ann2", "Änne"),
    ("=?iso-8859-1?q?Ann_Z?= <ann-z@a.example>", "ann-z", "Ann Z"),
    ('"[Ann]" <"ann"@d.example>', "ann", "[Ann]"),
    ("Azra <@relay.example:azra@a.example>", "azra", "Azra"),
    ("", "", ""),
)
_ZONES = {"+0000": 0, "-0500": -5, "+0900": 9, "PDT": -7, "EST": -5}
_FROM = "From ann@a.example Thu May  2 09:30:00 2024"
_FLAGS = {"A": "ANSWERED", "F": "FLAGGED", "T": "DRAFT", "D": "DELETED"}
_KEYWORDS = ("work", "todo", "paid")


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _threads, _sorting, _mbox)


@dataclass(eq=False)
class _Node:
    """A message, or with the number 0 a dummy that stands for a missing one."""

    number: int = 0
    references: list[str] = field(default_factory=list)
    name: str = ""
    hour: int = 0
    subject: str = ""
    is_reply: bool = False


def _parents(messages: list[_Node]) -> dict[_Node, _Node]:
    """Step 1 of REFERENCES in RFC 5256."""
    named = {each.name: each for each in reversed(messages)}
    parents: dict[_Node, _Node] = {}

    def link(parent: _Node, child: _Node) -> None:
        above: _Node | None = parent
        while above and above is not child:
            above = parents.get(above)
        if not above:
            parents.setdefault(child, parent)

    for message in messages:
        chain = [named.setdefault(name, _Node()) for name in message.references]
        for parent, child in pairwise(chain):
            link(parent, child)
        parents.pop(message, None)
        if chain:
            link(chain[-1], message)
    return parents


def _threaded(messages: list[_Node]) -> str:
    parents = _parents(messages)
    below: dict[_Node, list[_Node]] = {}

    def first(node: _Node) -> _Node:
        return node if node.number else min(below[node], key=lambda it: it.hour)

    def pruned(node: _Node) -> list[_Node]:
        below[node] = [it for child in parents if parents[child] is node for it in pruned(child)]
        return [node] if node.number or (node not in parents and below[node][1:]) else below[node]

    def written(nodes: list[_Node]) -> str:
        texts = []
        for node in sorted(nodes, key=lambda it: first(it).hour):
            rest = written(below[node])
            texts.append(f"({node.number or ''} {rest[1:-1] if len(below[node]) == 1 else rest})")
        return "".join(texts).replace("( ", "(").replace(" )", ")")

    tops = [it for it in dict.fromkeys([*messages, *parents.values()]) if it not in parents]
    roots = sorted((it for top in tops for it in pruned(top)), key=lambda it: first(it).hour)
    subjects, table = {root: first(root).subject for root in roots}, dict[str, _Node]()
    for root, subject in subjects.items():
        known = table.setdefault(subject, root)
        if known.number and (not root.number or (known.is_reply and not root.is_reply)):
            table[subject] = root
    for root, subject in subjects.items():
        if (known := table[subject]) is root:
            continue
        if not known.number or (root.is_reply and not known.is_reply):
            below[known] += [root] if root.number else below[root]
        else:
            table[subject] = _Node()
            below[table[subject]] = [known, root]
    return written(list(table.values()))


def _threads(stream: Stream) -> Puzzle:
    names, lines, messages = stream.shuffled("abcdefghijklmn"), [], []
    for number, hour in enumerate(stream.sample(range(10, 24), 10), start=1):
        form, base, is_reply = stream.choice(_SUBJECTS)
        topic, name = stream.choice(("Plan", "plan", "Dues")), names[number + 3]
        # A message refers only to names before its own, so that no loop arises.
        earlier = stream.sample(range(number + 3), stream.choice((0, 1, 1, 2, 2, 3)))
        references = [names[n] for n in sorted(earlier)]
        answered = stream.sample(names[: number + 3], 2) if stream.chance(0.3) else []
        if not references and not answered and stream.chance(0.5):
            # Of several holders of one ID, only the first keeps it.
            name = stream.choice(names[4 : number + 4])
        spelt = stream.choice((name, name, name, f'"{name}"'))
        lines += [f"# {number}", f"Message-ID: <{spelt}@x>", f"Date: 2 May 2024 {hour}:00 +0000"]
        lines += [f"Subject: {form.format(topic)}"]
        for header, ids in (("In-Reply-To", answered), ("References", references)):
            lines += [f"{header}: {' '.join(f'<{it}@x>' for it in ids)}"] * bool(ids)
        subject = base.format(topic).upper()
        messages.append(_Node(number, references or answered[:1], name, hour, subject, is_reply))
    return f"An IMAP mailbox has these messages, by sequence number:{fenced(lines)}", {
        f"What does `THREAD REFERENCES UTF-8 NOT {left_out.number}` return by RFC 5256? Answer as "
        "in `(2)(3 6 (4)(7))((1)(5))`.": _threaded([it for it in messages if it is not left_out])
        for left_out in stream.sample(messages, 5)
    }


def _sorting(stream: Stream) -> Puzzle:
    lines, rows = [], dict[int, dict[str, str]]()
    for number, (sender, local, shown) in enumerate(stream.sample(_SENDERS, 9), start=1):
        form, base, _ = stream.choice(_SUBJECTS)
        topic, zone = stream.choice(("plan", "Plan", "_plan", "Bill")), stream.choice(list(_ZONES))
        arrived, sent = stream.between(10, 14), stream.between(10, 14)
        is_dated = stream.chance(0.7)
        lines += [f"# {number}, INTERNALDATE 2 May 2024 {arrived}:00 +0000"]
        lines += [f"Date: 2 May 2024 {sent + _ZONES[zone]:02}:00 {zone}"] * is_dated
        lines += [f"From: {sender}"] * bool(sender) + [f"Subject: {form.format(topic)}"]
        keys = {"FROM": local, "DISPLAYFROM": shown, "SUBJECT": base.format(topic)}
        keys["DATE"] = str(sent if is_dated else arrived)
        # The collation i;unicode-casemap.
        rows[number] = {key: normalize("NFKD", text.upper()) for key, text in keys.items()}
    answers = {}
    for _ in range(5):
        keys_used = stream.sample(rows[1], 2)
        order, words = list(rows), list[str]()
        for key in reversed(keys_used):
            is_reversed = stream.chance(0.5)
            order.sort(
                key={n: row[key] for n, row in rows.items()}.__getitem__, reverse=is_reversed
            )
            words.insert(0, "REVERSE " * is_reversed + key)
        answers[
            f"What does `SORT ({' '.join(words)}) UTF-8 ALL` return by RFC 5256 and 5957? Give "
            "the numbers, with commas between."
        ] = ", ".join(map(str, order))
    return f"An IMAP mailbox has these messages, by sequence number:{fenced(lines)}", answers


def _mbox(stream: Stream) -> Puzzle:
    base, last = stream.choice(("X-IMAP", "X-IMAPbase")), stream.between(30, 45)
    known, fresh = stream.sample(_KEYWORDS, 2), count(last + 1)
    found = {key: set[int]() for key in ("SEEN", *_FLAGS.values(), *_KEYWORDS)}
    # The last messages are newly delivered, and an X-UID in them is the sender's.
    claims = [*sorted(stream.sample(range(1, 30), 8)), *stream.sample((0, 0, 0, 170, 180, 190), 4)]
    text = ""

    def message(number: int, length: int = 0) -> tuple[str, int, list[str]]:
        """Its text, the UID that it claims, and the search keys that find it."""
        status, word = stream.choice(("O", "RO", "R")), stream.choice(_KEYWORDS)
        letters = stream.sample(_FLAGS, stream.between(1, 2))
        headers = {
            base: "" if number else f"1700000000 {last:010} {' '.join(known)}",
            "X-UID": claims[number],
            "Status": status,
            "X-Status": "".join(letters),
            "X-Keywords": word,
            "Content-Length": length,
        }
        lines = [_FROM, *(f"{name}: {value}" for name, value in headers.items() if value)]
        keys = ["SEEN"] * ("R" in status) + [word] * (word in known)
        return (
            "\n".join([*lines, "", "Hello", ""]),
            claims[number],
            keys + [_FLAGS[it] for it in letters],
        )

    for number in range(0, 12, 2):
        second = message(number + 1)
        # Content-Length counts if the next message begins just where it says.
        through = len(f"Hello\n\n{second[0]}")
        length = stream.choice((0, 6, through, through, through - 40) if number else (0,))
        first = message(number, length)
        text += f"{first[0]}\n{second[0]}\n"
        is_pseudo = not number and base == "X-IMAP"
        for _, claimed, keys in [first] * (not is_pseudo) + [second] * (length != through):
            uid = claimed if 0 < claimed <= last else next(fresh)
            for key in keys:
                found[key].add(uid)
    return (
        "Dovecot 2.3 opens this mbox, of which it has no index. Lines end with LF, and the last is "
        f"empty.{fenced([text[:-1]])}"
    ), {
        f"Which UIDs does `UID SEARCH OR {flag} KEYWORD {word}` return? Give them rising, with "
        "commas between.": ", ".join(map(str, sorted(found[flag] | found[word])))
        for flag, word in product(("SEEN", *_FLAGS.values()), _KEYWORDS)
        if len(found[flag] | found[word]) > 1
    }
