"""The wrong and the equivalent answers with which `validate` tests the checker.

Start at `answers`. `recoveries` writes a submission from what a solver believes of the image.
"""
