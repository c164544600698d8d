"""Checking a user's own recovery.

`own_files` holds it against the originals, and `commands` is `degenbench disk check`.
"""
