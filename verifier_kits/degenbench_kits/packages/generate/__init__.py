"""Making a task: the one valid set of packages first, and then a machine that will not reach it.

`task` is the way in. `catalogue` draws the packages, `debs` builds them and their mirrors, and
`signing` signs those. `upgrade` makes the other kind of task, an interrupted upgrade.
"""
