"""The checker.

Start at `checker`. It judges the three outputs in turn, with `archive`, `trace` and `report`.
"""
