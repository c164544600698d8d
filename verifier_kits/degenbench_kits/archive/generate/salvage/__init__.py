"""The archives that no tool opens, and that a solver must work out.

Start at `placing`. It sets `volumes`, `torn` ZIPs and archives in a `house` format within each
other. Each comes with its readings: as TARs, what it holds and what a naive solver takes from it.
"""
