"""The families as an Inspect AI task: `inspect eval degenbench/tasks`."""

from degenbench._harnesses.inspect import bash, each_step, oracle, tasks, verdict

__all__ = ["bash", "each_step", "oracle", "tasks", "verdict"]
