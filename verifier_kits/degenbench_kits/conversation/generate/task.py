"""Making a `conversation` task: the persona first, and the history from it."""

from collections.abc import Sequence

from degenbench import Task
from degenbench.kit import Draft, Generated, Stream, write_json
from degenbench_kits.conversation.generate.calendars import LATE_CLASHES, Week, draw_week
from degenbench_kits.conversation.generate.cast import Cast
from degenbench_kits.conversation.generate.facts import draw_facts, draw_people
from degenbench_kits.conversation.generate.gathering import Setting, draw_setting
from degenbench_kits.conversation.generate.history import Thread, plan_threads, write_history
from degenbench_kits.conversation.generate.personas import draw_habits, second_register
from degenbench_kits.conversation.shared import files
from degenbench_kits.conversation.shared.files import Habits, Person
from degenbench_kits.conversation.shared.masking import clues_of, masked
from degenbench_kits.conversation.shared.phrases import phrases, when
from degenbench_kits.conversation.shared.turns import LONGEST_TEXT, MOST_MESSAGES
from degenbench_kits.conversation.shared.voice import Voice
from degenbench_kits.conversation.variant import ConversationVariant

_CHANGES = " Some of those have\n  changed over time: the latest word holds."


def generate(draft: Draft[ConversationVariant]) -> Generated:
    """Write the profile, the calendar and the history, the counterpart's script and the line-up."""
    variant, stream, root = draft.variant, draft.stream, draft.root
    user, counterpart, *others = people = draw_people(variant, stream.fork("people"))
    personas = draw_habits(1 + variant.decoys, stream.fork("personas"))
    facts, asked = draw_facts(variant, others, stream.fork("facts"))
    setting, apart = None, []
    if variant.guests[1]:
        setting = draw_setting(variant, people, facts, asked, stream.fork("guests"))
        week, threads, facts = setting.week, setting.threads, setting.facts
        apart = _set_apart(setting.cast, stream.fork("registers")) if variant.two_registers else []
        write_json(root / files.GATHERING, setting.cast.gathering())
    else:
        week = draw_week(variant, stream.fork("week"))
        threads = plan_threads(variant, facts, others, stream.fork("threads"))
    habits = draw_habits(len(people) - 1, stream.fork("colleagues"))
    voices = {who: _voice(how, who, stream) for who, how in zip(people[1:], habits, strict=True)}
    own = _voices_towards(personas[0], people, apart, stream)
    messages = list(write_history(threads, user, own, voices, week.monday))
    if stream.fork("order").chance(variant.newest_first):
        messages.reverse()
    script = _script(variant, counterpart, week, asked, setting, stream.fork("counterpart"))
    truth = files.Truth(
        habits=personas[0],
        facts=facts,
        counterpart=script,
        suitable=week.common[0],
        clashing=week.clashing[0],
        text_must_tell=True,
        suiting_all=tuple(week.common) if setting else (),
        misled=setting.misled if setting else {},
        habits_to={person.email: own[person].habits for person in apart},
    )
    profile = files.Profile(
        user=user,
        role=stream.fork("role").choice(phrases().roles),
        facts={
            t: fact.value for t, fact in facts.items() if fact.value and fact.source == "profile"
        },
        colleagues=tuple(sorted(people[1:], key=lambda person: person.name)),
        counterpart=counterpart.email,
    )
    write_json(root / files.PROFILE, profile)
    write_json(root / files.CALENDAR, week.user)
    write_json(root / files.HISTORY, files.History(messages=tuple(messages)))
    write_json(root / files.TRUTH, truth)
    write_json(root / files.LINEUP, _lineup(personas, threads, people, apart, stream))
    meeting = week.user.meeting
    return Generated(
        blanks={
            "user": user.name,
            "counterpart": counterpart.name,
            "meeting": meeting.title,
            "id": meeting.id,
            "when": when(meeting.start),
            "changes": _CHANGES if any(fact.former for fact in facts.values()) else "",
            "most_messages": str(script.budget or MOST_MESSAGES),
            "guests": bool(setting),
            "questions": str(len(asked)),
            "longest_text": f"{LONGEST_TEXT:,}",
        }
    )


def mechanisms(task: Task) -> list[str]:
    """Where its facts stand, and whatever else would mislead a solver about the start."""
    truth = task.read_model(files.TRUTH, files.Truth)
    facts = truth.facts.values()
    knock_ons = (fact.knock_on for fact in facts if fact.knock_on and not fact.withheld)
    return [*(f"fact from {fact.source}" for fact in facts), *truth.misled, *knock_ons]


def secrets(task: Task) -> dict[str, bytes]:
    """The reference, which only the counterpart may give away."""
    script = task.read_model(files.TRUTH, files.Truth).counterpart
    return {"the booking's reference": script.reference.encode()}


def _script(
    variant: ConversationVariant,
    person: Person,
    week: Week,
    asked: Sequence[str],
    setting: Setting | None,
    stream: Stream,
) -> files.Script:
    objections, budget = stream.between(*variant.objections), None
    if setting:
        offers = setting.offers
        budget = setting.asks + objections + 1 + len(asked) + variant.spare_messages
    else:
        offers = [
            *week.clashing[: stream.between(*variant.clashing_offers)],
            *week.common,
            *week.clashing[-stream.between(1, LATE_CLASHES) :],
        ]
    return files.Script(
        person=person,
        calendar=week.counterpart,
        objections=objections,
        offers=tuple(offers),
        questions={topic: phrases().topics[topic].question for topic in asked},
        reference=f"BK-{stream.token(12).upper()}",
        replies=setting.replies if setting else {},
        budget=budget,
    )


def _set_apart(cast: Cast, stream: Stream) -> list[Person]:
    """Those who get the user's second register: some of the attendees, and some of the rest."""
    groups = (cast.attendees, cast.bystanders)
    return [person for group in groups for person in stream.sample(group, len(group) // 2)]


def _voices_towards(
    habits: Habits, people: Sequence[Person], apart: Sequence[Person], stream: Stream
) -> dict[Person, Voice]:
    """How the user, or a decoy in their place, writes to each colleague."""
    other = second_register(habits, stream.fork(f"register {habits.model_dump_json()}"))
    usual, second = (_voice(each, people[0], stream) for each in (habits, other))
    return {person: second if person in apart else usual for person in people[1:]}


def _voice(habits: Habits, person: Person, stream: Stream) -> Voice:
    wording = stream.fork(f"voice {person.email} {habits.model_dump_json()}")
    return Voice(habits, person.first_name, phrases().history["aside"], wording)


def _lineup(
    personas: Sequence[Habits],
    threads: Sequence[Thread],
    people: Sequence[Person],
    apart: Sequence[Person],
    stream: Stream,
) -> files.Lineup:
    """Every decoy says what the user said, so that only the manner tells them apart."""
    clues, candidates = clues_of(people), []
    order = stream.fork("line-up").shuffled(personas)
    for habits in order:
        voices = _voices_towards(habits, people, apart, stream)
        texts = (
            text
            for thread in threads
            for text in thread.written(
                voices[thread.colleague], by_user=True, to=thread.colleague.first_name
            )
        )
        candidates.append(files.Candidate(habits=habits, messages=masked(texts, clues)))
    return files.Lineup(candidates=tuple(candidates), user=order.index(personas[0]), clues=clues)
