"""Making a shop that has a capped search in place of a list.

Start at `site`. `stock` draws the rows and the rules of their pages, and `journal` the changes.
"""
