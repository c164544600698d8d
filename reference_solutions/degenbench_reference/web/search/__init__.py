"""Solving a task whose site is a capped search over a changing catalogue.

Start at `dataset`. `shop` speaks to the site, `browser` applies a page's style and script,
`timeline` takes rows to any revision, and `rules` works out from a few item pages what all show.
"""
