"""Making a task: the service's history first, and then real backups of it.

`task` is the way in. `settings` draws the configuration and `history` the records; `backups` has
PostgreSQL run that history, with `back_up.sh`.
"""
