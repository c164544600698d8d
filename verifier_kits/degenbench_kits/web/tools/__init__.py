"""Comparing a user's own datasets.

Start at `datasets`. `cells` says when two values agree, and `commands` is `degenbench web check`.
"""
