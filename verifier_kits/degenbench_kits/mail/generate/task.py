"""Making a `mail` task: the messages first, and from them the given and the grown collection."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from degenbench import Task
from degenbench.kit import Draft, Generated, Stream, write_json
from degenbench_kits.mail.generate import compose, marks, witnesses
from degenbench_kits.mail.generate.compose import Composed
from degenbench_kits.mail.generate.material import own_stores
from degenbench_kits.mail.generate.store import Copy, Store
from degenbench_kits.mail.generate.traps import later_traps_in, traps_in
from degenbench_kits.mail.generate.wording import blanks_for
from degenbench_kits.mail.shared import files
from degenbench_kits.mail.shared.files import INBOX, LIMITS, Contents, Message, Rule
from degenbench_kits.mail.variant import FOLDERS, MailVariant


def generate(draft: Draft[MailVariant]) -> Generated:
    """Write both collections, the foreign messages and the truth."""
    variant, stream, root = draft.variant, draft.stream, draft.root
    *stores, later = _empty_stores(variant, stream.fork("stores"))
    styles, mapping = dict.fromkeys(variant.flag_headers), stream.fork("rules")
    rules = marks.draw_rules(styles, mapping.between(*variant.house_rules), mapping)
    _fill(stores, variant.messages, variant, stream.fork("given"))
    add_later_twins = _add_witnesses(stores, rules, variant, stream.fork("witnesses"))
    if draft.material:
        stores += own_stores(draft.material, stores[0].style, stream.fork("material"))
    given = [message for store in stores for message in store.messages(rules)]
    traps = tuple(traps_in(stores, rules, marks.draw_rules(styles, 0, mapping)))
    _write(root / files.GIVEN, stores, rules)

    aged = _age(stores, rules, stream.fork("age"))
    add_later_twins()
    witnesses.add_each_mark(later, stream.fork("later"))
    stores.append(later)
    _fill(stores, variant.added, variant, stream.fork("added"))
    known = {(message.folder, message.contents) for message in given}
    grown = (message for store in stores for message in store.messages(rules))
    added = tuple(message for message in grown if (message.folder, message.contents) not in known)
    _write(root / files.GROWN, stores, rules)

    first, second = _client_sessions(root, given, aged, stream.fork("visits"))
    truth = files.Truth(
        given=tuple(given),
        added=added,
        visits=(first, second),
        traps=traps,
        later_traps=tuple(name for name in later_traps_in(later) if name not in traps),
    )
    write_json(root / files.TRUTH, truth)
    return Generated(blanks={"seconds": f"{LIMITS.seconds:g}", **blanks_for(stores)})


def secrets(task: Task) -> dict[str, bytes]:
    """The messages that the solver must not have seen."""
    truth = task.read_model(files.TRUTH, files.Truth)
    seen = {message.contents.headline.partition(" ")[0] for message in truth.given}
    unseen = [*truth.added, *(visit.foreign for visit in truth.visits)]
    ids = sorted({message.contents.headline.partition(" ")[0] for message in unseen} - seen)
    return {f"unseen message {n}": name.encode() for n, name in enumerate(ids) if "@" in name}


def _empty_stores(variant: MailVariant, stream: Stream) -> list[Store]:
    """The last one appears only in the grown collection."""
    count = stream.between(*variant.mailboxes)
    crlf = stream.sample(range(count), stream.between(*variant.crlf))
    if variant.crlf[1] and (not crlf or stream.chance(0.5)):
        crlf.append(count)
    dialects = cycle(stream.shuffled(variant.dialects))
    styles = cycle(stream.shuffled(variant.flag_headers))
    subfolder = stream.choice([folder for folder in FOLDERS if "/" in folder])
    others = stream.sample([folder for folder in FOLDERS if folder != subfolder], count - 1)
    stores = []
    for index, folder in enumerate([INBOX, subfolder, *others]):
        file = folder.replace(INBOX, "Inbox").replace("/", ".sbd/") + stream.choice(("", ".mbox"))
        mailbox = files.Mailbox(file=file, folder=folder, dialect=next(dialects))
        stores.append(Store(mailbox, next(styles), "\r\n" if index in crlf else "\n"))
    return stores


def _fill(
    stores: Sequence[Store], ordinary: tuple[int, int], variant: MailVariant, stream: Stream
) -> None:
    def namesakes(has_id: bool) -> list[Composed]:
        one = compose.compose(stream, compose.base64_file(stream))
        one = one if has_id else replace(one, message_id="")
        body = compose.compose(stream, compose.base64_file(stream)).body
        # The second differs from the first only in its body, and the third only in its Date.
        return [one, replace(one, body=body), replace(one, sent=one.sent + 86_400)]

    def foreign_name() -> list[Composed]:
        return [compose.compose(stream, compose.base64_file(stream, encoded_name=True))]

    traps: list[tuple[tuple[int, int], Callable[[], list[Composed]]]] = [
        (variant.shared_ids, lambda: namesakes(True)),
        (variant.missing_ids, lambda: namesakes(False)),
        (variant.duplicates, lambda: 2 * [compose.ordinary(stream)]),
        (variant.encoded_names, foreign_name),
        (variant.nested, lambda: [compose.with_nested(stream)]),
        (variant.binary, lambda: [compose.with_binary(stream)]),
    ]
    for store in stores:
        for _ in range(stream.between(*ordinary)):
            store.add(compose.ordinary(stream), stream)
        store.add(compose.with_from_lines(stream, store.mailbox.dialect), stream)
    for span, make in traps:
        for _ in range(stream.between(*span)):
            store = stream.choice(stores)
            for message in make():
                store.add(message, stream)
    for _ in range(stream.between(*variant.filed_twice)):
        message = compose.ordinary(stream)
        for store in stream.sample(stores, 2):
            store.add(message, stream)


def _add_witnesses(
    stores: Sequence[Store], rules: Sequence[Rule], variant: MailVariant, stream: Stream
) -> Callable[[], None]:
    """Returns what adds, to the grown collection, a twin of each kind for messages of the given."""
    for store in {store.style: store for store in stream.shuffled(stores)}.values():
        witnesses.add_each_mark(store, stream)
    witnesses.add_duplicates(stores, rules, stream)
    nested, binary = bool(variant.nested[1]), bool(variant.binary[1])
    now, split = (list(witnesses.twins(stream.fork(n), nested=nested, binary=binary)) for n in "12")
    witnesses.add_twins(stream.choice(stores), [each for pair in now for each in pair], stream)
    store = stream.choice(stores)
    witnesses.add_twins(store, [old for old, _ in split], stream)
    return lambda: witnesses.add_twins(store, [new for _, new in split], stream)


def _age(stores: Sequence[Store], rules: Sequence[Rule], stream: Stream) -> set[Contents]:
    """The old client stays in use: it marks mail anew, fetches some again, and gets replies.

    Returns the messages whose flags in the source have changed.
    """
    aged = set()
    for store in stores:
        if singles := [copies[0] for copies in store.distinct() if len(copies) == 1]:
            copy = stream.choice(singles)
            before = marks.flags_of([copy.marks], rules)
            while marks.flags_of([copy.marks], rules) == before:
                copy.marks = marks.draw_marks(store.style, stream)
            aged.add(copy.message.contents())
    store = stream.choice(stores)
    old = stream.choice(store.distinct())[0]
    reply = replace(compose.ordinary(stream), message_id=old.message.message_id)
    # At the very start of the file, so that the old message gets another first copy and date.
    store.copies[:0] = (
        Copy(message, marks.draw_marks(store.style, stream), old.arrived + 5000, old.zone)
        for message in (reply, old.message)
    )
    return aged


def _write(folder: Path, stores: Sequence[Store], rules: tuple[Rule, ...]) -> None:
    for store in stores:
        path = folder / store.mailbox.file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(store.render())
    listed = tuple(store.mailbox for store in stores)
    write_json(folder / files.COLLECTION, files.Collection(mailboxes=listed, flags=rules))


def _client_sessions(
    root: Path, given: Sequence[Message], aged: set[Contents], stream: Stream
) -> Iterator[files.ClientSession]:
    """The client keeps off the messages that age, or it might hide what a program does to them."""
    free = [n for n, message in enumerate(given) if message.contents not in aged]
    halves = [[n for n in free if ("S" in given[n].flags) == seen] for seen in (True, False)]
    for number in range(2):
        chosen = [n for half in halves for n in stream.sample(half, -(-len(half) // 4))]
        # Seen always changes, so that flags are both given and taken away.
        changed = {n: set(given[n].flags) ^ {"S", *stream.sample("DFPRT", 1)} for n in chosen}
        message = compose.ordinary(stream)
        (root / files.FOREIGN.format(number)).write_bytes(message.whole().render())
        folder = stream.choice(given).folder
        yield files.ClientSession(
            flags={index: "".join(sorted(flags)) for index, flags in changed.items()},
            foreign=Message(
                folder=folder, contents=message.contents(), flags="", date=message.sent
            ),
        )
