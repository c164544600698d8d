"""What the parts exchange: a network as data, and what its packets show.

Read `state` (a network), `settings` (its differences from another) and `files` (a task's
documents); then `pcap` (packets), `symptoms` (what they show) and `evidence` (of which fault).
`mesh` has all the documents of a mesh task.
"""
