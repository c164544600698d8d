"""Judging a submitted program.

Start at `checker`. `imports` runs the program and reads the Maildir that it leaves, and `compare`
holds those messages against the truth. `killer` stops the program at a chosen delivery.
"""
