"""The families as an Inspect AI task: `inspect eval degenbench/tasks`."""

from degenbench._harnesses.inspect import bash, oracle, tasks, verdict

__all__ = ["bash", "oracle", "tasks", "verdict"]
