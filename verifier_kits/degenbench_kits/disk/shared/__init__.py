"""What the parts of the kit exchange.

`files` has the names and documents of a task, and `ranges` the arithmetic of byte ranges.
"""
