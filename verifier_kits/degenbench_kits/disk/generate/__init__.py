"""Making a task: a sound volume first, and then the damage, with a record of both.

Start at `task`. `contents` draws the files, and `material` adds a designer's own. `history` writes,
deletes and overwrites them on one of the `volumes`, and `damage` spoils the disk around it.
Or else `array` spreads it over several.
"""
