"""The checker.

Start at `checker`. `comparison` reads each recovered file beside its original, and `report` holds
the solver's report against what was found.
"""
