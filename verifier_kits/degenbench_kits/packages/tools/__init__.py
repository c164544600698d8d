"""Checking a user's own machine: `own_files` in Python, and `commands` in a shell.

`releases` verifies signed indexes, with the keys that `signers` finds allowed for each.
"""
