"""Making a `conversation` task: the persona first, and the history from it."""

from collections.abc import Sequence

from degenbench import Task
from degenbench.kit import Draft, Generated, Stream, write_json
from degenbench_kits.conversation.generate.calendars import LATE_CLASHES, draw_week
from degenbench_kits.conversation.generate.facts import draw_facts, draw_people
from degenbench_kits.conversation.generate.history import Thread, plan_threads, write_history
from degenbench_kits.conversation.generate.personas import draw_habits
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
    user, counterpart, *others = people = draw_people(stream.fork("people"))
    personas = draw_habits(1 + variant.decoys, stream.fork("personas"))
    facts, asked = draw_facts(variant, others, stream.fork("facts"))
    week = draw_week(variant, stream.fork("week"))
    threads = plan_threads(variant, facts, others, stream.fork("threads"))
    habits = [personas[0], *draw_habits(len(people) - 1, stream.fork("colleagues"))]
    voices = {who: _voice(how, who, stream) for who, how in zip(people, habits, strict=True)}
    messages = list(write_history(threads, user, voices, week.monday))
    if stream.fork("order").chance(variant.newest_first):
        messages.reverse()
    moves = stream.fork("counterpart")
    script = files.Script(
        person=counterpart,
        calendar=week.counterpart,
        objections=moves.between(*variant.objections),
        offers=(
            *week.clashing[: moves.between(*variant.clashing_offers)],
            *week.common,
            *week.clashing[-moves.between(1, LATE_CLASHES) :],
        ),
        questions={topic: phrases().topics[topic].question for topic in asked},
        reference=f"BK-{moves.token(12).upper()}",
    )
    truth = files.Truth(
        habits=personas[0],
        facts=facts,
        counterpart=script,
        suitable=week.common[0],
        clashing=week.clashing[0],
        text_must_tell=True,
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
    write_json(root / files.LINEUP, _lineup(personas, threads, people, stream))
    meeting = week.user.meeting
    return Generated(
        blanks={
            "user": user.name,
            "counterpart": counterpart.name,
            "meeting": meeting.title,
            "id": meeting.id,
            "when": when(meeting.start),
            "changes": _CHANGES if any(fact.former for fact in facts.values()) else "",
            "most_messages": str(MOST_MESSAGES),
            "longest_text": f"{LONGEST_TEXT:,}",
        }
    )


def secrets(task: Task) -> dict[str, bytes]:
    """The reference, which only the counterpart may give away."""
    script = task.read_model(files.TRUTH, files.Truth).counterpart
    return {"the booking's reference": script.reference.encode()}


def _voice(habits: Habits, person: Person, stream: Stream) -> Voice:
    wording = stream.fork(f"voice {person.email} {habits.model_dump_json()}")
    return Voice(habits, person.first_name, phrases().history["aside"], wording)


def _lineup(
    personas: Sequence[Habits], threads: Sequence[Thread], people: Sequence[Person], stream: Stream
) -> files.Lineup:
    """Every decoy says what the user said, so that only the manner tells them apart."""
    clues, candidates = clues_of(people), []
    order = stream.fork("line-up").shuffled(personas)
    for habits in order:
        voice = _voice(habits, people[0], stream)
        texts = (
            text
            for thread in threads
            for text in thread.written(voice, by_user=True, to=thread.colleague.first_name)
        )
        candidates.append(files.Candidate(habits=habits, messages=masked(texts, clues)))
    return files.Lineup(candidates=tuple(candidates), user=order.index(personas[0]), clues=clues)
