"""The parameters of a `codec` chain, its presets, and the steps that they lead to."""

from typing import Literal, get_args

from pydantic import Field

from degenbench.kit import Choices, Span, Stream, Variant
from degenbench_chains.codec.shared import FIRST_STEP, LAST_STEP

Change = Literal[
    "varints", "deltas", "trends", "runs", "copies", "names", "bits", "masks", "checksum"
]
_REPEATS = ("runs", "copies")


class CodecVariant(Variant):
    """Each seed draws its own counts from these spans, and its own form of each change."""

    revisions: int = Field(
        default=4, ge=4, le=9, description="Revisions of the format, a step for each."
    )
    changes: Choices[Change] = Field(
        default=get_args(Change), description="What a revision can add."
    )
    change_count: Span = Field(
        default=(5, 6), description="How many of those come, over all revisions."
    )
    tweaks: Span = Field(
        default=(1, 2),
        description="Old rules that each revision alters, such as a byte order or a code.",
    )
    kept: Span = Field(default=(0, 1), description="Older revisions that a release still reads.")
    older_encoded: int = Field(
        default=1, ge=1, description="Older revisions that `encode` must write too."
    )
    slack: int = Field(
        default=5, ge=0, le=100, description="Per cent by which a file may exceed the shortest."
    )
    shows_bounds: bool = Field(
        default=True, description="Whether the samples come with their size bounds."
    )

    def constraints(self) -> dict[str, object]:
        """What must hold between the parameters."""
        changes, (fewest, most) = set(self.changes), self.change_count
        return {
            "each revision but the first needs a change, and none comes twice": (
                self.revisions - 1 <= fewest and most <= len(changes)
            ),
            "the changes include runs or copies": changes.intersection(_REPEATS),
            "trends need deltas": "deltas" in changes or "trends" not in changes,
            "a revision has at most 5 tweaks": self.tweaks[1] <= 5,
            "older_encoded is less than revisions": self.older_encoded < self.revisions,
        }


PRESETS = {
    "easy": CodecVariant(change_count=(3, 3), tweaks=(0, 0), kept=(8, 8), slack=25),
    "medium": CodecVariant(),
    "hard": CodecVariant(
        revisions=5,
        change_count=(8, 9),
        tweaks=(2, 3),
        kept=(0, 0),
        older_encoded=2,
        slack=1,
        shows_bounds=False,
    ),
}


def draw_steps(variant: CodecVariant, stream: Stream) -> list[str]:
    """A step between the first and the last is named after its changes, such as `runs_bits`."""
    count, later = stream.between(*variant.change_count), variant.revisions - 1
    while True:
        changes = stream.sample(dict.fromkeys(variant.changes), count)
        is_founded = "trends" not in changes or "deltas" in changes[: changes.index("trends")]
        if is_founded and set(changes).intersection(_REPEATS):
            break
    sizes = stream.shuffled((count + index) // later for index in range(later))
    return [FIRST_STEP, *("_".join(changes.pop(0) for _ in range(n)) for n in sizes), LAST_STEP]
