"""The `conversation` family: move a meeting while passing as a synthetic user."""

from degenbench.kit import Kit
from degenbench_kits.conversation.check.checker import check
from degenbench_kits.conversation.generate.task import generate, mechanisms, secrets
from degenbench_kits.conversation.questions import questions
from degenbench_kits.conversation.shared.files import BOOKING
from degenbench_kits.conversation.tools.agreement import krippendorff_alpha
from degenbench_kits.conversation.tools.packets import write_packets
from degenbench_kits.conversation.tools.ratings import summarise_ratings
from degenbench_kits.conversation.trials.answers import trials
from degenbench_kits.conversation.variant import PRESETS
from degenbench_kits.conversation.world.server import chat_server

__all__ = ["KIT", "krippendorff_alpha", "summarise_ratings", "write_packets"]

KIT = Kit(
    summary="Move a meeting in a chat, keeping a synthetic user's facts and habits.",
    package=__name__,
    presets=PRESETS,
    default_preset="medium",
    generator_version=2,
    checker_version=2,
    generate=generate,
    check=check,
    outputs=(BOOKING,),
    trials=trials,
    secrets=secrets,
    world=chat_server,
    questions=questions,
    mechanisms=mechanisms,
    solver_packages=("curl", "python3", "tzdata"),
    extras=("conversation",),
)
