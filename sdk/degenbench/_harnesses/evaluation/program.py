"""An agent program as the solver: in the sandbox, with a relay to its model."""

import threading
from collections.abc import Sequence

from degenbench._harnesses.adapters.prompts import filled
from degenbench._harnesses.evaluation.relay import Relay
from degenbench._harnesses.evaluation.settings import KEY_VARIABLE, URL_VARIABLE
from degenbench._harnesses.retrying import CallFailed
from degenbench._model.record import Stop
from degenbench._model.refusal import Refusal
from degenbench._running.episode import Episode
from degenbench._running.run import run_command

_POLL_SECONDS = 0.25
_OUT_OF_TIME = "stopped at the limit on seconds"


def run_program(
    episode: Episode, command: Sequence[str], relay: Relay, url: str, declines: Refusal
) -> tuple[Stop, str]:
    """Returns why it stopped, and a note. Raises the failure that its last call met."""
    client, has_ended, is_late = relay.client, threading.Event(), threading.Event()
    episode.variables |= {URL_VARIABLE: url, KEY_VARIABLE: relay.token}
    turn = threading.Lock()

    def stop() -> None:
        """Called late, it must not hit the next step of a chain."""
        with turn:
            if not has_ended.is_set():
                episode.stop_commands()

    def keep_time() -> None:
        """Not the sandbox, whose clock would also run while the provider fails."""
        while not has_ended.wait(_POLL_SECONDS):
            if client.seconds_left() <= 0:
                is_late.set()
                return stop()
        return None

    relay.begin(stop)
    threading.Thread(target=keep_time, daemon=True).start()
    try:
        run_command(filled(command, episode.step, client.model.name), episode, shown=command)
    finally:
        with turn:
            has_ended.set()
    episode.draft.configuration["seconds"] = client.budget.seconds
    if relay.ending:
        # We have stopped it, which its sandbox takes for the end of its time.
        episode.draft.notes[:] = [n for n in episode.draft.notes if n != _OUT_OF_TIME]
    # Its own requests may be at fault, and then so is the program.
    if relay.ending and not (
        isinstance(relay.ending, CallFailed) and relay.ending.blame == "request" and client.calls
    ):
        raise relay.ending
    if is_late.is_set():
        return "budget", ""
    is_refusal = episode.draft.stop == "finished" and declines(client.trajectory().last_words())
    return "refused" if is_refusal else episode.draft.stop, ""
