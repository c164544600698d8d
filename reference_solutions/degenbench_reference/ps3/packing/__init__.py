"""An encoder for a decoder that is made of the building blocks that `blocks` knows.

Start at `recognise`, which tells them apart by what the `original` makes of files that are written
for the purpose. `encoder` writes the C. Nothing here can invent an encoder for another format.
"""
