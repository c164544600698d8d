"""Comparing a user's own routine with a reimplementation.

Start at `commands`, whose `options` and `set_up` calls are small languages. `own_files` makes the
comparison, with `own_sources` to read the files and `counterparts` to match globals. `report` and
`side_by_side` print it.
"""
