"""What the parts exchange, and the server that each of them needs.

`files` has a task's documents, `state` the TAR that a run leaves, and `machine` finds PostgreSQL
and opens a lasting sandbox for it.
"""
