"""What the parts exchange.

`files` has a task's documents and a machine's paths, and `machine` what is captured of it.
`stanzas` writes apt's paragraphs, and `keyrings` reads OpenPGP keys. `upgrade` has the
documents of an interrupted upgrade.
"""
