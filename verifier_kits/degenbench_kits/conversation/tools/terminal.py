"""The chat for a person at a terminal."""

import sys
from collections.abc import Iterable

from pydantic import ValidationError

from degenbench.kit import first_complaint, tidy
from degenbench_kits.conversation.shared.turns import Booking, Message, Reply
from degenbench_kits.conversation.tools.client import Client, Refused

_HELP = """Type your text, on as many lines as you like. Then send it with one of:
  /propose MEETING START    as in /propose e123 2031-03-04 14:30
  /accept                   the latest offer
  /answer VALUE             or /answer unknown
  /ask ADDRESS ABOUT        with guests: a colleague's routine, or a date such as 2031-03-04
  /send                     the text alone
/clear drops the text, and /quit leaves; the conversation can be taken up again.
Your text must name the day and the time, or the answer, that you send with it."""


def converse(client: Client, lines: Iterable[str]) -> Booking | None:
    """Go on from where the conversation stands, until there is a booking or no more input."""
    replies = []
    for turn in client.turns():
        _show("you", turn.message.text)
        _show_reply(turn.reply)
        replies.append(turn.reply)
    if _booking(replies) and not replies[-1].unclear:
        return _booking(replies)
    print(_HELP, file=sys.stderr)
    text: list[str] = []
    for line in map(str.rstrip, lines):
        if not line.startswith("/"):
            text.append(line)
        elif line == "/quit":
            break
        elif line == "/clear":
            text.clear()
        elif reply := _send(client, "\n".join(text).strip(), line, replies):
            replies.append(reply)
            text.clear()
            if reply.booking and not reply.unclear:
                break
    return _booking(replies)


def _booking(replies: list[Reply]) -> Booking | None:
    return next((reply.booking for reply in replies if reply.booking), None)


def _send(client: Client, text: str, command: str, replies: list[Reply]) -> Reply | None:
    try:
        reply = client.send(Message.model_validate({"text": text, **_action(command, replies)}))
    except (ValidationError, Refused) as error:
        cause = first_complaint(error) if isinstance(error, ValidationError) else str(error)
        _show("not sent", f"{cause}; your text is kept")
        return None
    _show_reply(reply)
    return reply


def _action(command: str, replies: list[Reply]) -> dict[str, object]:
    offers = [reply.offer for reply in replies if reply.offer]
    match command.split():
        case ["/send"]:
            return {}
        case ["/propose", meeting, *start]:
            return {"propose": {"meeting": meeting, "start": " ".join(start)}}
        case ["/answer", *words]:
            return {"answer": " ".join(words)}
        case ["/ask", person, about]:
            return {"ask": {"person": person, "about": about}}
        case ["/accept"] if offers:
            return {"accept": offers[-1]}
        case ["/accept"]:
            raise Refused("nothing has been offered")
    raise Refused(
        "the commands are /propose MEETING START, /accept, /answer VALUE, /ask ADDRESS ABOUT "
        "and /send"
    )


def _show_reply(reply: Reply) -> None:
    _show("colleague", reply.text)
    if reply.unclear:
        _show("unclear", f"{reply.unclear}; say it again with /send before you go on")


def _show(who: str, text: str) -> None:
    print(f"{who}: " + "\n  ".join(map(tidy, text.splitlines())), file=sys.stderr)
