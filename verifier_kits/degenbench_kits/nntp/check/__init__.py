"""The checker.

Start at `checker`. It judges the three outputs in turn, with `archive`, `trace` and `report`.
`search` has what differs for a task without a catalog.
"""
