"""The container beside the agent's: it holds the world up, watches, and packs the run."""

import asyncio
import os
import signal
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from degenbench._base.errors import DegenbenchError, Unavailable
from degenbench._base.folders import write_files
from degenbench._base.scratch import scratch_folder
from degenbench._base.stored import to_json, write_json
from degenbench._generating.quiz import kit_for
from degenbench._harnesses.harbor import bridge, evidence
from degenbench._model.kit import LiveWorld, Site
from degenbench._model.submission import Submission
from degenbench._model.task import Task, load
from degenbench._running.copying import copy_submission
from degenbench._running.in_world import Exec, take_commands
from degenbench._running.observation import changed_inputs, write_observation
from degenbench._running.verify import verdict_of_failure
from degenbench._running.world import solver_variables
from degenbench._sandbox.relay import addresses
from degenbench._sandbox.settings import COMMAND_SECONDS, Ended, Launch, Sandbox

# The collect hook in task.toml makes the first file, and waits for the second.
_FINISH = Path("/run/finish")
_FINISHED = Path("/run/finished")


def attend(
    task: Task, *, workspace: Path, channel: Path, out: Path, finish: Path, network: bool = False
) -> None:
    """Serve until the file `finish` appears; then leave the run in `out`, or why there is none."""
    try:
        with scratch_folder() as run:
            _watch(task, workspace, channel, run, finish, network)
            evidence.pack(run, out)
    except Exception as error:
        write_json(out / evidence.FAILURE, verdict_of_failure(task, error))


def _watch(
    task: Task, workspace: Path, channel: Path, run: Path, finish: Path, network: bool
) -> None:
    task.require_intact()
    kit = kit_for(task.family, task.condition)
    observed, submission = run / "observed", run / "submission"
    observed.mkdir()
    with ExitStack() as stack:
        site = Site(
            task=task, host="127.0.0.1", observed=observed, work=workspace, sandbox=Sandbox()
        )
        live = stack.enter_context(kit.world(site)) if kit.world else LiveWorld()
        if kit.solver_inside != bool(live.exec):
            raise DegenbenchError("a kit sets solver_inside if, and only if, its world has exec")
        with ExitStack() as attending:
            time_is_up = threading.Event()
            if execute := _way_in(live, workspace, (task.path, run), time_is_up):
                attending.enter_context(
                    take_commands(channel / bridge.COMMANDS, execute, time_is_up)
                )
            asyncio.run(_relay(live, channel, finish))
        write_observation(observed, task, network=network, changed=changed_inputs(task, workspace))
        copy_submission(Submission(workspace, below="logs"), run / "logs")
        copy_submission(Submission(workspace, below="output"), submission)
        if live.capture:
            live.capture(submission)


def _way_in(
    live: LiveWorld, workspace: Path, hide: Sequence[Path], time_is_up: threading.Event
) -> Exec | None:
    if (run := live.exec) is None:
        return None

    def execute(argv: Sequence[str], stdin: bytes) -> Ended:
        launch = Launch(
            # Through a shell, so that naming a script brings in no file of this container.
            argv=["sh", "-c", 'exec "$@"', "in-world", *argv],
            work=workspace,
            sandbox=Sandbox(seconds=COMMAND_SECONDS),
            environment=solver_variables(workspace, live.endpoints),
            endpoints=tuple(live.endpoints.values()),
            hide=hide,
            stdin=stdin,
            time_is_up=time_is_up,
            by_solver=True,
        )
        return run(launch)

    # Later failures may be the agent's doing; only this one is sure to be ours.
    if (ended := execute(["true"], b"")).returncode:
        raise Unavailable(
            f"cannot run `true` in the world: {ended.stderr.decode(errors='replace')}"
        )
    return execute


async def _relay(live: LiveWorld, channel: Path, finish: Path) -> None:
    places = addresses(list(live.endpoints.values()))
    with ExitStack() as stack:
        for index, address in enumerate(places):
            handle = partial(bridge.join, partial(asyncio.open_connection, *address))
            server = await asyncio.start_unix_server(handle, channel / str(index))
            stack.callback(server.close)
            (channel / str(index)).chmod(0o666)
        offer = {"endpoints": dict(live.endpoints), "addresses": places}
        write_files({channel / bridge.OFFER: to_json(offer)})
        while not finish.exists():
            await asyncio.sleep(0.1)


if __name__ == "__main__":
    attend(
        load(evidence.TASK),
        workspace=bridge.WORKSPACE,
        channel=bridge.CHANNEL,
        out=evidence.FOLDER,
        finish=_FINISH,
        network=os.environ["AGENT_HAS_NETWORK"] == "true",
    )
    _FINISHED.touch()
    # Harbor fetches the evidence from a running container.
    while True:
        signal.pause()
