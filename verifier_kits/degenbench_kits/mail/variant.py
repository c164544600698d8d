"""The parameters of a `mail` task, and its presets."""

from pydantic import Field

from degenbench.kit import Choices, Span, Variant, WorkedQuestions
from degenbench_kits.mail.shared.files import GMAIL, MOZILLA, Dialect, FlagHeader

FOLDERS = (
    *("Sent", "Archive", "Receipts", "Old mail", "Suppliers", "Permits"),
    *("Projects/Weir", "Projects/Pump house", "Lists/Hydrology", "Lists/Gauges"),
    *("Sites/North/Gate", "Sites/East/Sluice"),
)
HOUSE_RULES = (
    ("Status", "O", "S"),
    ("X-Status", "D", ""),
    (MOZILLA, "1000", "R"),
    (GMAIL, "Important", "F"),
)
"""Departures from the usual flag mapping: a header, a mark in it, and the flag that it gives."""

_MOST_MESSAGES = 1000
_MOST_FILING_RULES, _MOST_HABITS, _MOST_TEARS, _MOST_KILLS = 5, 3, 5, 7
_MOST_SPELLINGS = 10


class MailVariant(Variant):
    """Each seed deals dialects and flag headers to its mailboxes, and each trap to some of them."""

    mailboxes: Span = Field((3, 5), description="Files in the given collection.")
    messages: Span = Field((4, 8), description="Ordinary messages in each, beside the traps.")
    added: Span = Field((1, 3), description="Ordinary messages that each gains as it grows.")
    dialects: Choices[Dialect] = Field(
        ("mboxo", "mboxrd", "mboxcl2", "unescaped"), description="Dealt in turn."
    )
    flag_headers: Choices[FlagHeader] = Field(
        ("Status", "X-Mozilla-Status", "X-Gmail-Labels"),
        description="Dealt in turn. Status comes with X-Status.",
    )
    house_rules: Span = Field((0, 1), description="Departures from the usual flag mapping.")
    crlf: Span = Field((0, 2), description="Files whose lines end in CRLF.")
    shared_ids: Span = Field((1, 2), description="Trios of messages with one Message-ID.")
    missing_ids: Span = Field((1, 2), description="Trios of messages with no Message-ID.")
    duplicates: Span = Field((1, 3), description="Messages stored twice in one file.")
    filed_twice: Span = Field((0, 1), description="Messages that belong in two folders.")
    encoded_names: Span = Field((1, 3), description="Attachments named by RFC 2047 or 2231.")
    nested: Span = Field((1, 2), description="Messages with a message/rfc822 part.")
    binary: Span = Field((1, 2), description="Messages with an 8-bit and a binary part.")
    unwritten_rules: Span = Field(
        (0, 0), description="Filing rules. With any, only an earlier migration shows the rules."
    )
    habits: Span = Field((0, 0), description="Habits of its user that look like such rules.")
    torn: Span = Field((0, 0), description="Kinds of place at which messages are cut off.")
    unseen_tears: Span = Field((0, 0), description="Further kinds, only in the grown collection.")
    spellings: Span = Field(
        (0, 0), description="Other standard forms of headers, only in the grown collection."
    )
    compacted: Span = Field((0, 0), description="Messages that the grown collection has lost.")
    kills: Span = Field(
        (0, 0), description="Killed imports. With any, the mail client also moves and deletes."
    )
    large: Span = Field(
        (0, 0), description="With 1, a mailbox of 96 MiB must be imported in 32 MiB of memory."
    )
    worked_questions: WorkedQuestions = False

    def constraints(self) -> dict[str, object]:
        """What must hold between the parameters."""
        spans = (it for it in vars(self).values() if type(it) is tuple and type(it[0]) is int)
        return {
            f"there must be 2 to {len(FOLDERS)} mailboxes": (
                self.mailboxes[0] >= 2 and self.mailboxes[1] <= len(FOLDERS)
            ),
            "messages and added must be at least 1": min(self.messages[0], self.added[0]) >= 1,
            f"each count is limited to {_MOST_MESSAGES:,}": (
                max(high for _, high in spans) <= _MOST_MESSAGES
            ),
            f"there are only {len(HOUSE_RULES)} house rules": (
                self.house_rules[1] <= len(HOUSE_RULES)
            ),
            f"unwritten_rules must be 0, or from 1 to {_MOST_FILING_RULES}": (
                self.unwritten_rules == (0, 0)
                or 1 <= self.unwritten_rules[0] <= self.unwritten_rules[1] <= _MOST_FILING_RULES
            ),
            f"there are only {_MOST_HABITS} habits": self.habits[1] <= _MOST_HABITS,
            "habits need unwritten_rules": self.unwritten_rules[0] or not self.habits[1],
            f"torn is limited to {_MOST_TEARS}": self.torn[1] <= _MOST_TEARS,
            f"unseen_tears is limited to {_MOST_TEARS}": self.unseen_tears[1] <= _MOST_TEARS,
            "unseen_tears need torn": self.torn[0] or not self.unseen_tears[1],
            f"there are only {_MOST_SPELLINGS} spellings": self.spellings[1] <= _MOST_SPELLINGS,
            "spellings need unwritten_rules": self.unwritten_rules[0] or not self.spellings[1],
            f"kills is limited to {_MOST_KILLS}": self.kills[1] <= _MOST_KILLS,
            "large must be 0 or 1": self.large[1] <= 1,
            f"crlf cannot exceed the {self.mailboxes[0]} mailboxes": (
                self.crlf[1] <= self.mailboxes[0]
            ),
        }


_NO_EXTRA_TRAPS = dict.fromkeys(
    ("house_rules", "crlf", "shared_ids", "missing_ids", "filed_twice", "nested", "binary"), 0
)
_CHANGES: dict[str, dict[str, object]] = {
    "easy": {
        **_NO_EXTRA_TRAPS,
        "mailboxes": 2,
        "messages": (3, 5),
        "dialects": ("mboxo", "mboxrd"),
        "flag_headers": ("Status",),
        "duplicates": 1,
        "encoded_names": (0, 1),
    },
    "medium": {},
    "hard": {
        "mailboxes": (6, 8),
        "messages": (6, 12),
        "house_rules": (2, 4),
        "crlf": (2, 4),
        "shared_ids": (2, 4),
        "missing_ids": (2, 4),
        "duplicates": (4, 6),
        "filed_twice": (1, 3),
        "encoded_names": (4, 6),
        "nested": (2, 4),
        "binary": (3, 5),
    },
    "expert": {
        "worked_questions": True,
        "mailboxes": (4, 5),
        "messages": (1, 2),
        "added": 1,
        "house_rules": (2, 4),
        "crlf": (1, 2),
        "shared_ids": 1,
        "missing_ids": 1,
        "encoded_names": 1,
        "nested": 1,
        "binary": 1,
        "unwritten_rules": (4, 5),
        "habits": (2, 3),
        "torn": (2, 3),
        "unseen_tears": (3, 4),
        "spellings": (4, 6),
        "compacted": (2, 6),
        "kills": (7, 7),
        "large": (0, 1),
    },
}
PRESETS = {name: MailVariant.model_validate(changes) for name, changes in _CHANGES.items()}
