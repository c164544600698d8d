"""Reading a reward file by Harbor's rules."""

import json
import math

REWARD_FILES = ("reward.json", "reward.txt")
"""The first that exists counts."""


def parse_rewards(name: str, text: str) -> dict[str, float] | None:
    """The rewards that count, which is `reward` alone if there is one. None if Harbor refuses."""
    try:
        found = json.loads(text) if name.endswith(".json") else {"reward": float(text)}
        if not (
            isinstance(found, dict) and all(isinstance(v, int | float) for v in found.values())
        ):
            return None
        rewards = {key: float(value) for key, value in found.items()}
    except (ValueError, OverflowError, RecursionError):
        return None
    if not rewards or not all(map(math.isfinite, rewards.values())):
        return None
    return {"reward": rewards["reward"]} if "reward" in rewards else rewards
