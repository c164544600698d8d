"""Judging a conversation from the counterpart's log.

`checker` decides the outcome. `likeness` adds what never does: the measures of `style`, and the
guess of `attributor`.
"""
