"""Making a task: the service's history first, and then real backups of it.

`task` is the way in. `settings` draws the configuration and `history` the records; `backups` has
PostgreSQL run that history, with `cluster.sh` and `back_up.sh`.

Where writes must be merged, an `incident` takes the place of the history. It is made of what
`daybook` and `wiki` do to `records`, and `merging` has it run with `servers.sh`.
"""
