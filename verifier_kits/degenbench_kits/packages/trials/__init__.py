"""Trial answers. `answers` lists them, and some are variations of the second `solver`.

`upgrade` has those of an interrupted upgrade.
"""
