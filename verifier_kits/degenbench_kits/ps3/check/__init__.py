"""Judging submitted C against the original's stored outcomes.

Start at `checker`. `candidate` compiles the source, and says what one call got wrong.
`encoding` gives the files of an encoder to the original.
"""
