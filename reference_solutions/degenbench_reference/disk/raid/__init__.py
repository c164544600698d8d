"""RAID 5 arrays whose settings are gone.

`assembly` searches for the shape under which `striped` and `lvm` give a sound ext journal.
`salvage` then looks in the array's past for what its present lacks.
"""
