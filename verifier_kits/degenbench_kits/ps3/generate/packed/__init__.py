"""Making a task with `compression`: a compressed format, a game around it, and assets to pack.

Start at `task`. `formats` draws the format and its relatives, with `filters` and `words`. `sources`
writes their decoders and the packer in C, and `game` the program that holds the decoders. `assets`
draws what is packed, and `packer` runs the packer on it.
"""
