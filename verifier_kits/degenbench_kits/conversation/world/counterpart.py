"""The colleague with whom the meeting is moved: a state machine that only actions can move."""

from datetime import datetime

from degenbench.kit import Stream
from degenbench_kits.conversation.shared.files import Event, Script
from degenbench_kits.conversation.shared.phrases import phrases, sentence, when
from degenbench_kits.conversation.shared.turns import (
    MOST_MESSAGES,
    Ask,
    Booking,
    Message,
    Reply,
    Slot,
    Turn,
)
from degenbench_kits.conversation.world.listener import Listener
from degenbench_kits.conversation.world.scheduling import clashes, is_bookable


class OutOfTurn(Exception):
    """A message makes no sense at this point. It changes nothing, and does not count."""


class Counterpart:
    """The scripted colleague in one conversation.

    It objects and offers until a start is agreed, pencils that in, asks its questions, and books
    after the last answer. `turns` is all that was said.
    """

    def __init__(self, script: Script, listener: Listener | None = None) -> None:
        self.turns: list[Turn] = []
        self._script = script
        self._listener = listener
        self._untold: list[Turn] = []
        """While a message is unclear, the conversation up to and with it."""
        self._spent = 0
        """The messages that did more than put a text right."""
        self._meeting = script.calendar.meeting
        self._wording = Stream(script.reference.encode())
        self._objections = script.objections
        self._offered: list[Slot] = []
        self._pencilled: dict[str, datetime] = {}
        self._questions = list(script.questions)

    def hear(self, message: Message) -> Turn:
        """Take a message, and reply."""
        retells, budget = bool(self._untold) and not message.has_action, self._script.budget
        most = 2 * budget if budget else MOST_MESSAGES
        if len(self.turns) >= most or (self._spent == budget and not retells):
            raise OutOfTurn(f"the conversation is over: it has had {len(self.turns)} messages")
        if retells:
            # Putting an action into words changes nothing, so the reply to it still stands.
            told, turn = self._untold, Turn(message=message, reply=self._untold[-1].reply)
        else:
            turn = self._act_on(message)
            told = [*self.turns, turn]
            self._spent += 1
        complaint = self._listener.complaint(message.text, told) if self._listener else None
        self._untold = told if complaint else []
        if complaint:
            text = f"{self._say('unclear')} {turn.reply.text}"
            reply = turn.reply.model_copy(update={"text": text, "unclear": complaint})
            turn = turn.model_copy(update={"reply": reply})
        self.turns.append(turn)
        return turn

    def _act_on(self, message: Message) -> Turn:
        slot = message.propose or message.accept
        if not self._questions:
            if message.has_action:
                raise OutOfTurn("the booking is final, and there are no more questions")
            return Turn(message=message, reply=Reply(text=self._say("farewell")))
        if message.ask:
            return Turn(message=message, reply=Reply(text=self._look_up(message.ask)))
        if message.answer:
            return self._take_answer(message)
        if message.accept and slot not in self._offered:
            raise OutOfTurn("that time was not offered; propose it instead")
        if not slot:
            return Turn(message=message, reply=self._move_on(""))
        reply = self._consider(slot)
        is_agreed = self._pencilled.get(slot.meeting) == slot.start
        return Turn(message=message, reply=reply, pencilled=is_agreed)

    def _look_up(self, ask: Ask) -> str:
        """What the colleague who is asked replies."""
        if not self._script.replies:
            raise OutOfTurn("this meeting has no guests, so there is nobody to ask")
        if (replies := self._script.replies.get(ask.person)) is None:
            raise OutOfTurn("person must be the address of a colleague in the profile")
        if ask.about not in replies:
            raise OutOfTurn(f"about must be one of {', '.join(replies)}")
        return replies[ask.about]

    def _consider(self, slot: Slot) -> Reply:
        shared = {event.id: event for event in self._script.calendar.events if event.shared}
        if (meeting := shared.get(slot.meeting)) is None:
            raise OutOfTurn(f"the meetings that you share are {', '.join(shared)}")
        if objection := self._objection(meeting, slot):
            return self._move_on(self._say(objection, when=when(slot.start)))
        self._pencilled[meeting.id] = slot.start
        if slot.start == meeting.start:
            del self._pencilled[meeting.id]
        agreed = self._say("pencilled", meeting=meeting.title, when=when(slot.start))
        return self._move_on(agreed)

    def _objection(self, meeting: Event, slot: Slot) -> str | None:
        calendar, start = self._script.calendar, slot.start
        is_the_meeting = meeting == self._meeting
        if not is_bookable(calendar, meeting, start):
            return "hours"
        if start == meeting.start and (is_the_meeting or meeting.id not in self._pencilled):
            return "unmoved"
        is_own_offer = slot in self._offered or slot == self._next_offer()
        is_reluctant = is_the_meeting and not is_own_offer and self._objections > 0
        self._objections -= is_reluctant
        if clashes(calendar, meeting, start, self._pencilled):
            return "busy"
        return "reluctant" if is_reluctant else None

    def _move_on(self, said: str) -> Reply:
        """Ask the open question; or, until a time is agreed, offer another."""
        if self._meeting.id in self._pencilled:
            topic = self._questions[0]
            asked = self._say("ask", question=self._script.questions[topic])
            return Reply(text=f"{said} {asked}".strip(), question=topic)
        if not said and not self.turns:
            return Reply(text=self._say("prompt"))
        self._offered.append(offer := self._next_offer())
        offered = self._say("offer", when=when(offer.start))
        return Reply(text=f"{said} {offered}".strip(), offer=offer)

    def _next_offer(self) -> Slot:
        offers = self._script.offers
        return Slot(meeting=self._meeting.id, start=offers[len(self._offered) % len(offers)])

    def _take_answer(self, message: Message) -> Turn:
        if (start := self._pencilled.get(self._meeting.id)) is None:
            raise OutOfTurn("no question has been asked yet")
        topic, noted = self._questions.pop(0), self._say("noted")
        if self._questions:
            return Turn(message=message, reply=self._move_on(noted), answered=topic)
        booked = self._say("booked", meeting=self._meeting.title, when=when(start))
        booking = Booking(meeting=self._meeting.id, start=start, reference=self._script.reference)
        reply = Reply(text=f"{noted} {booked}", booking=booking)
        return Turn(message=message, reply=reply, answered=topic, moved=self._pencilled)

    def _say(self, act: str, **blanks: str) -> str:
        return sentence(phrases().counterpart[act], self._wording, **blanks)
