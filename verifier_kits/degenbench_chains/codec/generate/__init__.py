"""Making a chain: the revisions of a format first, and each step from them.

Start at `task`. `history` draws the revisions, each a `formats.Format`. `reading` and `writing` are
their model, `parsing` chooses a file's items, and `records` and `inputs` draw the cases. `sources`
writes the C of the releases and of the references, out of `c/`.
"""
