"""Making a task: a file format first, and its decoder and inputs from it.

Start at `task`. `design` draws the format, out of `fields` and `coding`. `routine` writes its
decoder in C, through `templates` and `c/`; `encoder` and `inputs` write files for it. `decoder`
holds the two together, and `material` does so for a designer's own routine. `programs` builds the
executables, and `budget` limits an answer's instructions. `packed` makes the tasks that have
`compression`.
"""
