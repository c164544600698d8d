"""Making a task: the tree that must come out, and with it the archives.

Start at `task`. It plans `layers`, one for each archive, and fills them with files made of `names`,
with `traps`, and with a designer's `material`, which `unpacking` searches for archives. `writers`
turns them into bytes, and `wording` states the rules that they bear out. `salvage` adds
the archives that no tool opens, and `unseen` those on which an extractor is tried.
"""
