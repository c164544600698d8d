"""Making a task: a healthy network first, and then its faults.

`task` is the way in. `topology` draws the network, `faults` breaks it, and `obstacles` holds the
faults that have decoys. `mesh` makes the other kind of task.
"""
