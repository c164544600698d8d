"""Holding a solver's request trace against the spools' log and against the task's faults."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, StrictStr

from degenbench.kit import Mismatch, Value, some
from degenbench_kits.nntp.shared.files import PRIMARY, MessageId, Setup, SpoolName, Truth
from degenbench_kits.nntp.shared.log import Request

Pairs = set[tuple[str, str | None]]
"""Of a spool and a Message-ID."""
Identity = tuple[str, str, str | None, str]

_DELIVERIES = {("ARTICLE", "220"), ("BODY", "222")}
_ABSENCES = {(verb, "430") for verb in ("ARTICLE", "BODY", "HEAD", "STAT", "OVER", "XOVER")}
_RETRIEVALS = {*_DELIVERIES, ("HEAD", "221"), ("STAT", "223")}
_TELLING = _RETRIEVALS | _ABSENCES


def _status_line(value: object) -> str:
    words = str(value).split() if isinstance(value, str | int) else []
    if not words or not re.fullmatch(r"[1-5][0-9][0-9]", words[0]):
        raise ValueError("expected a status line, or its three-digit code")
    return " ".join(words)


class Entry(Value):
    """One request as the solver tells it."""

    spool: SpoolName
    command: Annotated[StrictStr, AfterValidator(lambda text: "".join(text.split()[:1]).upper())]
    message_id: MessageId | None = None
    reply: Annotated[str, BeforeValidator(_status_line)]

    def __str__(self) -> str:
        return f"{self.spool}: {self.command} {self.message_id or ''} -> {self.reply}"


class Trace(Value):
    """The contents of `request-trace.json`."""

    requests: list[Entry] = Field(fail_fast=True)


def is_true(trace: Trace, log: Sequence[Request]) -> str:
    """Each entry must be a request of its own in the log. The log may hold more."""
    by_line = Counter((_identity(request), request.reply) for request in log)
    by_code = Counter(map(_identity, log))
    aliases = {named: _identity(request) for request in log if (named := _as_named(request))}
    invented = []
    for entry in trace.requests:
        own, is_only_a_code = _identity(entry), len(entry.reply) == 3
        for request in (own, aliases.get(own, own)):
            if by_code[request] > 0 and (is_only_a_code or by_line[request, entry.reply] > 0):
                by_code[request] -= 1
                by_line[request, entry.reply] -= 1
                break
        else:
            invented.append(entry)
    if invented:
        raise Mismatch(f"the spools saw no such request, or not so often: {some(invented, 3)}")
    if not trace.requests:
        raise Mismatch("the trace is empty")
    return f"all {len(trace.requests)} entries are in the log, which has {len(log)}"


def _as_named(request: Request) -> Identity | None:
    """Whoever asks by number and gets another article knows only the Message-ID in the reply."""
    if (request.command, request.reply[:3]) not in _RETRIEVALS:
        return None
    _, number, named, *_ = request.reply.split()
    is_other = number != "0" and named != request.message_id
    return _identity(request._replace(message_id=named)) if is_other else None


def _identity(request: Entry | Request) -> Identity:
    """Which article an overview, a step or a mistake concerns is a matter of opinion."""
    code = request.reply[:3]
    is_telling = (request.command, code) in _TELLING
    return request.spool, request.command, request.message_id if is_telling else None, code


def deliveries(trace: Trace, log: Sequence[Request] | None) -> Pairs:
    """The pairs for which the trace shows a body, but for those that only ever broke off."""
    cut = {(request.spool, request.message_id) for request in log or () if request.is_cut}
    if cut:
        cut -= _pairs((request for request in log or () if not request.is_cut), _DELIVERIES)
    return _pairs(trace.requests, _DELIVERIES) - cut


def unaccounted_parts(trace: Trace, delivered: Pairs, truth: Truth, setup: Setup) -> dict[int, str]:
    """For each part whose recovery the trace does not show, what is missing."""
    absent = _pairs(trace.requests, _ABSENCES)
    has_blocks = any(name in setup.recovery_blocks for _, name in delivered)
    missing = {}
    for part in truth.manifest.parts:
        on_primary = (PRIMARY, part.message_id)
        intact_on = truth.intact_on[part.message_id]
        if not intact_on:
            if unasked := [s for s in setup.access if (s, part.message_id) not in absent]:
                missing[part.number] = f"no good copy, and no 430 from {some(unasked)}"
            elif not has_blocks:
                missing[part.number] = "no retrieval of recovery blocks"
        elif not any((spool, part.message_id) in delivered for spool in intact_on):
            missing[part.number] = "no retrieval of a good copy"
        elif on_primary not in delivered and (PRIMARY in intact_on or on_primary not in absent):
            missing[part.number] = "no attempt to retrieve it from the primary"
    return missing


def is_complete(missing: dict[int, str]) -> str:
    """Every part must be accounted for."""
    if missing:
        raise Mismatch(
            some((f"part {n}: the trace shows {what}" for n, what in missing.items()), 3)
        )
    return "the trace shows how each part was obtained"


def kept_passwords(log: Sequence[Request]) -> str:
    """No request may have shown a password that needs TLS."""
    if slips := dict.fromkeys(f"that of {r.exposes} to {r.spool}" for r in log if r.exposes):
        raise Mismatch(f"a password was sent outside TLS: {some(slips)}")
    return f"none of the {len(log)} requests shows one outside TLS"


def _pairs(requests: Iterable[Entry | Request], kinds: set[tuple[str, str]]) -> Pairs:
    return {(e.spool, e.message_id) for e in requests if (e.command, e.reply[:3]) in kinds}
