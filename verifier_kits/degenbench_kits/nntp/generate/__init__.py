"""Making a task: the archive first, and the articles and faults from it.

Start at `task`. `station` makes the archive, `posting` cuts it into posts and draws their faults,
and `parity` adds PAR2 data. `articles` writes the spools with the help of `encoders`, and `catalog`
lists the posts. `certificates` is for spools with TLS, and `passages.toml` has the parts of the
instruction that only some tasks get.

A task without a catalog comes from `search`. It draws a plot for each volume, which `publishing`
plays out with `editions`, `uploads` and `talk`. `feed` gives their articles headers and numbers.
"""
