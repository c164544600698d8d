"""The `mail` family: write a program that moves an mbox collection into a Maildir."""

from degenbench.kit import Kit
from degenbench_kits.mail.check.checker import check
from degenbench_kits.mail.check.delivered import check_delivered, expected_messages
from degenbench_kits.mail.generate.task import generate, mechanisms, secrets
from degenbench_kits.mail.questions import questions
from degenbench_kits.mail.shared.files import PROGRAM, Message
from degenbench_kits.mail.tools.own_files import check_imap, check_maildir
from degenbench_kits.mail.trials.answers import trials
from degenbench_kits.mail.trials.maildirs import write_maildir
from degenbench_kits.mail.variant import PRESETS

__all__ = [
    "KIT",
    "Message",
    "check_delivered",
    "check_imap",
    "check_maildir",
    "expected_messages",
    "write_maildir",
]

KIT = Kit(
    summary="Move an mbox collection into a Maildir without losing its history.",
    package=__name__,
    presets=PRESETS,
    default_preset="medium",
    generator_version=2,
    checker_version=2,
    generate=generate,
    check=check,
    outputs=(PROGRAM,),
    trials=trials,
    secrets=secrets,
    questions=questions,
    mechanisms=mechanisms,
    material="An mbox, or a folder of them, whose messages join the collection.",
    solver_packages=("python3",),
    answers_transfer=lambda variant: not variant.unwritten_rules[0],
)
