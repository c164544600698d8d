"""Reading what no ordinary tool opens. Each reader yields a TAR, which `extraction` then unpacks.

`zips` walks a ZIP without its directory, and `volumes` joins a split TAR. `framing` and `journals`
learn an unknown format from archives whose exports are known.
"""
