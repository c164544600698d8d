"""Checking a user's own folder or archive.

Start at `own_files`. `manifests` reads what it must be, and `commands` is `degenbench archive
check`.
"""
