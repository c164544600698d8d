"""Making a mesh task.

`task` is the way in. `design` draws the site, `routing` and `firewalls` write its files with any
set of faults, and `acceptance` lists what the checker tries.
"""
