"""Programs that run in a sandbox, where this package is hidden.

They are sent in as source, and import nothing of ours but each other. One that is run as a step
has a `main` that takes and returns plain data. `snapshot.py` alone is started
outside, and enters the sandbox's namespaces by itself.
"""
