"""Proving a task and its checker with answers whose right verdict is known."""
