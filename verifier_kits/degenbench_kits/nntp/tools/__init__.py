"""What users call without a task of their own.

`own_files` checks any TAR against a manifest, and `example` is `degenbench example`.
"""
