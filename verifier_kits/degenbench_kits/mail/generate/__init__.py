"""Making a task: the messages first, and the mbox files from them.

Start at `task`. `compose` writes messages, `marks` their flag headers, and `store` the mbox files.
`witnesses` adds the messages that expose a broken rule, and `material` a designer's own. `traps`
works out which faults a collection exposes, and `wording` fills in the instruction.

`policy` says what rules make of a mailbox. For unwritten ones, `cases` adds the messages that they
decide, and `earlier` the migration that shows them. `wear` tears and compacts files.
"""
