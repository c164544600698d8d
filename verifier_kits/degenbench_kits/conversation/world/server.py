"""The counterpart, on a real socket."""

import codecs
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from pydantic import ValidationError

from degenbench.kit import (
    HttpRequest,
    HttpResponse,
    LiveWorld,
    Site,
    first_complaint,
    serve_http,
)
from degenbench_kits.conversation.shared.files import TRUTH, Truth
from degenbench_kits.conversation.shared.turns import TURNS, Message
from degenbench_kits.conversation.world.counterpart import Counterpart, OutOfTurn
from degenbench_kits.conversation.world.listener import Listener


@contextmanager
def chat_server(site: Site) -> Iterator[LiveWorld]:
    """Serve one conversation on a port of its own."""
    counterpart = Counterpart(
        site.task.read_model(TRUTH, Truth).counterpart, Listener.of(site.task)
    )
    with (
        TURNS.writing(site.observed) as log,
        serve_http(site, partial(_respond, counterpart, log)) as url,
    ):
        yield LiveWorld(endpoints={"chat": url})


def _respond(
    counterpart: Counterpart, log: Callable[[Mapping[str, object]], int], request: HttpRequest
) -> HttpResponse:
    if request.target.partition("?")[0].rstrip("/") != "/messages":
        return _json(404, {"error": "the only path is /messages"})
    if request.method in ("GET", "HEAD"):
        shown = {"message", "reply"}
        turns = [turn.model_dump(mode="json", include=shown) for turn in counterpart.turns]
        return _json(200, {"turns": turns})
    if request.method != "POST":
        return _json(405, {"error": "POST a message, or GET them all"}, Allow="GET, HEAD, POST")
    try:
        message = Message.model_validate_json(request.body.removeprefix(codecs.BOM_UTF8))
        turn = counterpart.hear(message)
    except ValidationError as error:
        return _json(400, {"error": first_complaint(error)})
    except OutOfTurn as error:
        return _json(409, {"error": str(error)})
    log(turn.model_dump(mode="json"))
    return _json(200, turn.reply.model_dump(mode="json"))


def _json(status: int, document: object, **headers: str) -> HttpResponse:
    body = f"{json.dumps(document)}\n".encode()
    return HttpResponse(status, body, {"Content-Type": "application/json", **headers})
