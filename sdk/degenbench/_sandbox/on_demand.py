"""The lasting sandbox of a solver whose world brings none of its own."""

import threading
from contextlib import ExitStack
from dataclasses import replace

from degenbench._sandbox import best_level, sandboxed
from degenbench._sandbox.lasting import PythonOutside, Room, lasting_sandbox
from degenbench._sandbox.program import arguments_of, locate, python_installation
from degenbench._sandbox.settings import Ended, Launch, Limit
from degenbench._sandbox.space import Usage


class OnDemand:
    """Opened by the first command, since most oracles run none, and again if a limit ends it."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._stack = ExitStack()
        self._current: tuple[Room, Usage] | None = None

    def exec(self, launch: Launch) -> Ended:
        """Run a solver's command."""
        with self._turn:
            sandbox, usage = current = self._current = self._current or self._open(launch)
        try:
            ended = sandbox.exec(launch)
        except PythonOutside:
            # Nothing can be mounted in a sandbox that runs, so this command gets one of its own.
            return sandboxed(launch)
        # The watchdog only polls, and a command can be quicker.
        is_too_large = usage.growth([], launch.sandbox.output) >= launch.sandbox.output
        if is_too_large or sandbox.has_ended:
            with self._turn:
                if self._current is current:
                    self._current = None
                    self._stack.close()
        return replace(ended, exceeded=ended.exceeded or "output") if is_too_large else ended

    def close(self) -> Limit | None:
        """End all that runs, and say whether that had gone beyond a limit unseen."""
        with self._turn:
            current, self._current = self._current, None
            self._stack.close()
        return current[0].exceeded if current else None

    def _open(self, first: Launch) -> tuple[Room, Usage]:
        level, program = (
            best_level(first.sandbox.level),
            locate(arguments_of(first.argv)[0], first.work),
        )
        python = [] if program.is_relative_to(first.work) else python_installation(program)
        limits = replace(first.sandbox, share=[*first.sandbox.share, *python])
        place = replace(first, sandbox=limits, environment={}, stdin=b"")
        return self._stack.enter_context(lasting_sandbox(level, place)), Usage(first.work)
