"""Chatting from a terminal, and having runs rated.

Start at `commands`. `terminal` chats through `client`. `packets` blinds runs for raters, with the
questions of `rubric` and controls that `solver` writes. `sheets` reads the ratings, `ratings` adds
them up, and `agreement` is Krippendorff's alpha.
"""
