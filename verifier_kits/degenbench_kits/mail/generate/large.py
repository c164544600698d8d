"""A mailbox that is several times as large as the memory in which it must be imported."""

from degenbench.kit import Stream
from degenbench_kits.mail.generate.compose import compose
from degenbench_kits.mail.generate.store import Store
from degenbench_kits.mail.shared.files import FILLER, INBOX, LARGE_MEMORY, Mailbox

_TIMES_THE_MEMORY, _STORED_TWICE = 3, 8


def large_store(like: Store, stream: Stream) -> Store:
    """Its duplicates lie far apart, so that no single pass knows a message's flags and date."""
    mailbox = Mailbox(file="Inbox", folder=INBOX, dialect=like.mailbox.dialect)
    store, lines = Store(mailbox, like.style, "\n"), FILLER.decode()
    for number in range(_TIMES_THE_MEMORY * LARGE_MEMORY // len(FILLER) - _STORED_TWICE):
        message = compose(stream, lines=lines)
        for _ in range(1 + (number < _STORED_TWICE)):
            store.add(message, stream)
    return store
