"""Programs that run in a room, where this package is hidden.

They are sent in as source, and import nothing of ours but `nodes.py`, which goes with them. Each
has a `main` that takes and returns plain data.
"""
