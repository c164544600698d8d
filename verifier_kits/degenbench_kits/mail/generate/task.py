"""Making a `mail` task: the messages first, and from them the given and the grown collection."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from degenbench import Task, UsageError
from degenbench.kit import Draft, Generated, Stream, write_json
from degenbench_kits.mail.generate import compose, marks, wear, witnesses
from degenbench_kits.mail.generate.cases import Cases
from degenbench_kits.mail.generate.compose import Composed
from degenbench_kits.mail.generate.earlier import draw_use, write_backup
from degenbench_kits.mail.generate.large import large_store
from degenbench_kits.mail.generate.material import own_stores
from degenbench_kits.mail.generate.policy import draw_policy, keep_apart, migrate
from degenbench_kits.mail.generate.spellings import draw_spellings
from degenbench_kits.mail.generate.store import Copy, Store
from degenbench_kits.mail.generate.traps import later_traps_in, rivals_in, traps_in
from degenbench_kits.mail.generate.wording import blanks_for
from degenbench_kits.mail.shared import files
from degenbench_kits.mail.shared.files import INBOX, LIMITS, Contents, Message, Policy, Rule
from degenbench_kits.mail.variant import FOLDERS, MailVariant

_EVERYDAY_MESSAGES = 80


def generate(draft: Draft[MailVariant]) -> Generated:
    """Write both collections, any earlier migration, the foreign messages and the truth."""
    variant, stream, root = draft.variant, draft.stream, draft.root
    if draft.material and (variant.unwritten_rules[1] or variant.torn[1]):
        raise UsageError("material cannot join a task with unwritten_rules or torn; set them to 0")
    *stores, later = _empty_stores(variant, stream.fork("stores"))
    styles, mapping = dict.fromkeys(variant.flag_headers), stream.fork("rules")
    rules = marks.draw_rules(styles, mapping.between(*variant.house_rules), mapping)
    counts = stream.fork("counts")
    unwritten, torn, compacted, kills = (
        counts.between(*span)
        for span in (variant.unwritten_rules, variant.torn, variant.compacted, variant.kills)
    )
    respelt, unseen = counts.between(*variant.spellings), counts.between(*variant.unseen_tears)
    policy = Policy(flags=rules)
    if unwritten:
        policy = draw_policy(rules, unwritten, stream.fork("law"), by_hop=bool(respelt))
    spellings = draw_spellings(policy, respelt, stream.fork("spellings"))
    tears = wear.draw_tears(torn, stream.fork("tears"))
    unseen_tears = wear.draw_unseen_tears(stores, unseen, stream.fork("unseen tears"))
    listed = () if unwritten else rules

    _fill(stores, variant.messages, variant, stream.fork("given"))
    add_later_twins = _add_witnesses(stores, rules, variant, stream.fork("witnesses"))
    if draft.material:
        stores += own_stores(draft.material, stores[0].style, stream.fork("material"))
    mistaken = None
    if unwritten:
        mistaken = _write_earlier(root, policy, variant, stream.fork("earlier"))
        Cases(stores, policy, stream.fork("given cases")).add_questions()
        keep_apart(stores, policy)
    being_written = wear.tear(stores, tears, stream.fork("given tears"))
    first_import = list(migrate(stores, policy))
    given = [each.message for each in first_import if each.message]
    traps = tuple(traps_in(stores, rules, marks.draw_rules(styles, 0, mapping)))
    rivals = dict(rivals_in(stores, policy, mistaken)) if unwritten else {}
    _write(root / files.GIVEN, stores, listed)

    wear.compact(stores, compacted, stream.fork("compacted"))
    aged = _age(stores, rules, stream.fork("age"))
    if being_written:
        being_written.torn = None
    add_later_twins()
    witnesses.add_each_mark(later, stream.fork("later"))
    stores.append(later)
    _fill(stores, variant.added, variant, stream.fork("added"))
    if unwritten:
        cases = Cases(stores, policy, stream.fork("added cases"))
        cases.add_questions()
        cases.add_spellings(spellings)
        keep_apart(stores, policy)
    wear.tear(stores, [*tears, *unseen_tears], stream.fork("added tears"))
    known = {(e.store.mailbox, e.message.contents) for e in first_import if e.message}
    added = tuple(
        each.message
        for each in migrate(stores, policy)
        if each.message and (each.store.mailbox, each.message.contents) not in known
    )
    _write(root / files.GROWN, stores, listed)

    large: list[Message] = []
    if counts.between(*variant.large):
        bulk = [large_store(later, stream.fork("large"))]
        large = [each.message for each in migrate(bulk, policy) if each.message]
        _write(root / files.LARGE, bulk, listed, is_marked=True)

    first, second = _client_sessions(root, given, aged, stream.fork("visits"), tidies=bool(kills))
    truth = files.Truth(
        given=tuple(given),
        added=added,
        visits=(first, second),
        traps=traps,
        later_traps=tuple(name for name in later_traps_in(later) if name not in traps),
        policy=policy if unwritten or torn or kills or large else None,
        rivals=rivals,
        half_written=being_written.message.message_id if being_written else "",
        tears=tuple(tears),
        unseen_tears=tuple(unseen_tears),
        spellings=tuple(spellings),
        kills=tuple(_kills(kills, len(added), stream.fork("kills"))),
        large=tuple(large),
    )
    write_json(root / files.TRUTH, truth)
    present = {"unwritten": unwritten, "habits": mistaken, "torn": torn, "kills": kills}
    present |= {"compacted": compacted, "spellings": respelt, "large": len(large)}
    blanks = {name: bool(value) for name, value in present.items()}
    return Generated(blanks={"seconds": f"{LIMITS.seconds:g}", **blanks, **blanks_for(stores)})


def mechanisms(task: Task) -> list[str]:
    """Its dialects, and what it has of those that `expert` adds."""
    truth = task.read_model(files.TRUTH, files.Truth)
    mailboxes = task.read_model(f"{files.GIVEN}/{files.COLLECTION}", files.Collection).mailboxes
    rules = truth.policy.filing if truth.policy else ()
    return [
        *(mailbox.dialect for mailbox in mailboxes),
        *(f"filing by {rule.when}" for rule in rules),
        *(f"tear at {place}" for place in (*truth.tears, *truth.unseen_tears)),
        *truth.spellings,
        *(name for name in ("kills", "large") if getattr(truth, name)),
    ]


def secrets(task: Task) -> dict[str, bytes]:
    """The messages that the solver must not have seen."""
    truth = task.read_model(files.TRUTH, files.Truth)
    seen = {message.contents.headline.partition(" ")[0] for message in truth.given}
    seen.add(truth.half_written)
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


def _write_earlier(
    root: Path, policy: Policy, variant: MailVariant, stream: Stream
) -> Policy | None:
    """Returns the rules that the earlier migration seems to follow, if its user has habits."""
    stores = _empty_stores(variant, stream.fork("stores"))
    _fill(stores, variant.messages, variant, stream)
    _add_witnesses(stores, policy.flags, variant, stream)
    cases = Cases(stores, policy, stream)
    cases.add_witnesses()
    everyday = cases.add_everyday(_EVERYDAY_MESSAGES)
    keep_apart(stores, policy, anywhere=True)
    _write(root / files.EARLIER, stores, ())
    migrated = list(migrate(stores, policy))
    use = draw_use(migrated, policy, everyday, stream.between(*variant.habits), stream)
    write_backup(root / files.BACKUP, migrated, use, stream)
    return use.mistaken


def _kills(count: int, due: int, stream: Stream) -> list[files.Kill]:
    """Each run gets far enough to be killed, and leaves some mail for the next."""
    first, second = (stream.between(2, max(2, due // (2 * count or 1))) for _ in range(2))
    return [
        files.Kill(when="after", delivery=first),
        files.Kill(when="after", delivery=1, changes=1),
        files.Kill(when="before", delivery=second),
        # This one strikes while the program makes up for the last.
        files.Kill(when="after", delivery=1),
        *(files.Kill(when="after", delivery=1, changes=changes) for changes in (2, 3)),
        files.Kill(when="untried"),
    ][:count]


def _age(stores: Sequence[Store], rules: Sequence[Rule], stream: Stream) -> set[Contents]:
    """The old client stays in use: it marks mail anew, fetches some again, and gets replies.

    Returns the messages whose flags in the source have changed.
    """

    def settled(store: Store) -> list[list[Copy]]:
        # Other flags could make due what a rule on spam has left out.
        return [copies for copies in store.distinct() if copies[0].message.spam is None]

    aged = set()
    for store in stores:
        if singles := [copies[0] for copies in settled(store) if len(copies) == 1]:
            copy = stream.choice(singles)
            before = marks.flags_of([copy.marks], rules)
            while marks.flags_of([copy.marks], rules) == before:
                copy.marks = marks.draw_marks(store.style, stream)
            aged.add(copy.message.contents())
    store = stream.choice([store for store in stores if settled(store)])
    old = stream.choice(settled(store))[0]
    reply = replace(compose.ordinary(stream), message_id=old.message.message_id)
    # At the very start of the file, so that the old message gets another first copy and date.
    store.copies[:0] = (
        Copy(message, marks.draw_marks(store.style, stream), old.arrived + 5000, old.zone)
        for message in (reply, old.message)
    )
    return aged


def _write(
    folder: Path, stores: Sequence[Store], rules: tuple[Rule, ...], *, is_marked: bool = False
) -> None:
    for store in stores:
        path = folder / store.mailbox.file
        path.parent.mkdir(parents=True, exist_ok=True)
        data = store.render()
        path.write_bytes(data.replace(files.FILLER, files.FILLER_MARK) if is_marked else data)
    listed = tuple(store.mailbox for store in stores)
    write_json(folder / files.COLLECTION, files.Collection(mailboxes=listed, flags=rules))


def _client_sessions(
    root: Path, given: Sequence[Message], aged: set[Contents], stream: Stream, *, tidies: bool
) -> Iterator[files.ClientSession]:
    """The client keeps off the messages that age, or it might hide what a program does to them."""
    free = [n for n, message in enumerate(given) if message.contents not in aged]
    halves = [[n for n in free if ("S" in given[n].flags) == seen] for seen in (True, False)]
    moves: list[dict[int, str | None]] = [{}, {}]
    if tidies:
        times, tidying = Counter(message.contents for message in given), stream.fork("tidying")
        tidied = tidying.sample([n for n in free if times[given[n].contents] == 1], 8)
        for turn, n in enumerate(tidied):
            elsewhere = sorted({message.folder for message in given} - {given[n].folder})
            moves[turn % 2][n] = tidying.choice(elsewhere) if turn < 4 else None
        halves = [[n for n in half if n not in tidied] for half in halves]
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
            moved=moves[number],
        )
