"""The terminal of a person who works inside a world."""

import os
import select
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def has_the_terminal() -> bool:
    """Whether standard input is a terminal, with us in its foreground."""
    with suppress(OSError):
        return os.isatty(0) and os.tcgetpgrp(0) == os.getpgrp()
    return False


@contextmanager
def lent_terminal() -> Iterator[int]:
    """A pseudo-terminal that mirrors ours, so that a sandbox never holds the real one."""
    import termios
    import tty

    near, far = os.openpty()
    stop, stopping = os.pipe()
    modes = termios.tcgetattr(0)
    termios.tcsetwinsize(far, termios.tcgetwinsize(0))
    screen = os.open(os.ttyname(0), os.O_WRONLY | os.O_NOCTTY)

    def mirror() -> None:
        sinks = {0: near, near: screen}
        with suppress(OSError):
            while stop not in (ready := select.select([*sinks, stop], [], [])[0]):
                for source in ready:
                    if not os.write(sinks[source], os.read(source, 4096)):
                        return

    (thread := threading.Thread(target=mirror, daemon=True)).start()
    try:
        tty.setraw(0, termios.TCSANOW)
        yield far
    finally:
        os.close(stopping)
        os.close(far)
        thread.join(1)
        termios.tcsetattr(0, termios.TCSADRAIN, modes)
        for descriptor in (near, stop, screen):
            os.close(descriptor)
