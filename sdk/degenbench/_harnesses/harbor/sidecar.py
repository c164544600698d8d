"""The container beside the agent's: it holds the world up, watches, and packs the run."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path

from degenbench._base.errors import DegenbenchError, Unavailable
from degenbench._base.folders import StrPath, write_files
from degenbench._base.scratch import scratch_folder
from degenbench._base.stored import to_json, write_json
from degenbench._generating.quiz import kit_for
from degenbench._harnesses.harbor import bridge, evidence
from degenbench._model.record import LOGS
from degenbench._model.submission import Submission
from degenbench._model.task import Step, Task, load
from degenbench._model.verdict import Verdict
from degenbench._running.copying import copy_submission
from degenbench._running.episode import Episode
from degenbench._running.in_world import take_commands
from degenbench._running.verify import verdict_of_failure
from degenbench._running.world import World, copy_ended_steps, has_an_inside
from degenbench._sandbox.relay import addresses
from degenbench._sandbox.settings import COMMAND_SECONDS, Ended, Sandbox

# The collect hook in task.toml makes this file, and waits until it is gone.
_FINISH = Path("/run/finish")
_POLL_SECONDS = 0.1


class _SidecarEpisode(Episode):
    """Harbor has set the solver up in its own container, and verifies in yet another."""

    def __init__(self, task: Task, out: Path, workspace: Path, network: bool) -> None:
        super().__init__(task, out=out, sandbox=Sandbox(seconds=COMMAND_SECONDS))
        self._workspace, self._network = workspace, network

    def exec(
        self, argv: Sequence[StrPath], *, stdin: bytes = b"", seconds: float | None = None
    ) -> Ended:
        """Through a shell, so that naming a script brings in no file of this container."""
        return super().exec(["sh", "-c", 'exec "$@"', "in-world", *argv], stdin=stdin)

    def _serve(self, observed: Path) -> World:
        return World(
            self.task,
            host="127.0.0.1",
            observed=observed,
            sandbox=self.sandbox,
            work=self._workspace,
            has_network=self._network,
        )

    def _verify(self, submission: Path, observed: Path) -> Verdict:
        return Verdict(outcome="unavailable", reason="it is for Harbor's verifier to say")


def attend(
    task: Task, *, workspace: Path, channel: Path, out: Path, finish: Path, network: bool = False
) -> None:
    """Serve until the file `finish` appears; then leave the run in `out`, or why there is none.

    At the end of a chain's earlier step, `out` gets the run so far, and the file is removed.
    """
    try:
        with scratch_folder() as scratch:
            with _SidecarEpisode(task, scratch / "run", workspace, network) as episode:
                _serve_agent(episode, channel, finish, out)
            (out / evidence.STEP).unlink(missing_ok=True)
            if episode.fault:
                raise episode.fault
            (episode.out / LOGS).mkdir(exist_ok=True)
            evidence.pack(episode.out, out)
    except Exception as error:
        write_json(out / evidence.FAILURE, verdict_of_failure(task, error))


def _serve_agent(episode: Episode, channel: Path, finish: Path, out: Path) -> None:
    async def play() -> None:
        while True:
            while not finish.exists():
                await asyncio.sleep(_POLL_SECONDS)
            if not await asyncio.to_thread(_go_on, episode, out):
                return
            finish.unlink()

    is_inside = has_an_inside(episode.world)
    if is_inside != kit_for(episode.task.family, episode.task.condition).solver_inside:
        raise DegenbenchError("a kit sets solver_inside if, and only if, its world has exec")
    # Later failures may be the agent's doing; only this one is sure to be ours.
    if is_inside and (ended := episode.exec(["true"])).returncode:
        raise Unavailable(
            f"cannot run `true` in the world: {ended.stderr.decode(errors='replace')}"
        )
    with take_commands(channel / bridge.COMMANDS, episode) if is_inside else nullcontext():
        asyncio.run(_relay(episode.endpoints, channel, play))


def _go_on(episode: Episode, out: Path) -> bool:
    ended = episode.step
    if not episode.next_step():
        return False
    with scratch_folder() as run:
        copy_ended_steps(episode.world, run / "submission")
        copy_submission(Submission(episode.world.observed), run / "observed")
        (run / LOGS).mkdir()
        evidence.pack(run, out)
    (out / evidence.STEP).write_text(str(Step.of(ended).number))
    return True


async def _relay(
    endpoints: dict[str, str], channel: Path, play: Callable[[], Awaitable[None]]
) -> None:
    places = addresses(list(endpoints.values()))
    with ExitStack() as stack:
        for index, address in enumerate(places):
            handle = partial(bridge.join, partial(asyncio.open_connection, *address))
            server = await asyncio.start_unix_server(handle, channel / str(index))
            stack.callback(server.close)
            (channel / str(index)).chmod(0o666)
        offer = {"endpoints": endpoints, "addresses": places}
        write_files({channel / bridge.OFFER: to_json(offer)})
        await play()


if __name__ == "__main__":
    attend(
        load(evidence.TASK),
        workspace=bridge.WORKSPACE,
        channel=bridge.CHANNEL,
        out=evidence.FOLDER,
        finish=_FINISH,
        network=os.environ["AGENT_HAS_NETWORK"] == "true",
    )
    # Harbor fetches the evidence from a running container, also for steps after a failure.
    while True:
        _FINISH.unlink(missing_ok=True)
        time.sleep(_POLL_SECONDS)
