"""Blocking work for callers in an event loop."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from functools import partial
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypeVar

if TYPE_CHECKING:
    import asyncio

R = TypeVar("R")


def in_thread(work: Callable[[], R]) -> "asyncio.Future[R]":
    """In a thread of its own, since slow commands would use up the few that an event loop has.

    Cancelling the result does not stop the work.
    """
    import asyncio

    future: Future[R] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run).start()
    return asyncio.wrap_future(future)


class AlsoAsync(AbstractContextManager[Any, None]):
    """Gives `async with` to a context manager that blocks."""

    async def __aenter__(self) -> Self:
        import asyncio

        async def undo(cancelled: BaseException) -> None:
            await asyncio.wait([starting])
            if starting.exception() is None:
                await self.__aexit__(type(cancelled), cancelled, None)

        starting = in_thread(self.__enter__)
        try:
            await asyncio.shield(starting)
        except asyncio.CancelledError as cancelled:
            # The thread cannot be cancelled: let it finish, and take down what it built.
            # That is a task of its own, since AnyIO cancels every further `await` of this one.
            await asyncio.shield(undo(cancelled))
            raise
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        await in_thread(partial(self.__exit__, kind, error, traceback))
