"""Making a shop that has a capped search in place of a list.

Start at `site`. `stock` draws the rows and the rules of their pages, `effects` what a browser
does to those pages, and `journal` the changes.
"""
