"""The checker.

Start at `checker`. `compare` pairs the records of two datasets and scores each field.
"""
