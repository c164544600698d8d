"""Making a `salvage` task, from its last step to its first. Start at `task.py`."""
