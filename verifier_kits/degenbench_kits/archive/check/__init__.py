"""The checker.

Start at `checker`. `trees` reads what was delivered, `comparison` holds that against the manifest,
and `escapes` tells a path traversal from a member that was put in a safe place. `extractor` runs a
submitted program.
"""
