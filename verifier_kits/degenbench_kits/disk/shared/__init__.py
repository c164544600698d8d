"""What the parts of the kit exchange.

`files` has the names and documents of a task, `ranges` the arithmetic of byte ranges, and
`striping` that of RAID 5.
"""
