"""The families as a verifiers taskset, which must be a top-level package to have an id."""

from degenbench_verifiers._env import DegenbenchEnv
from degenbench_verifiers._harness import DegenbenchHarness
from degenbench_verifiers._taskset import DegenbenchConfig, DegenbenchTaskset

__all__ = ["DegenbenchConfig", "DegenbenchEnv", "DegenbenchHarness", "DegenbenchTaskset"]
