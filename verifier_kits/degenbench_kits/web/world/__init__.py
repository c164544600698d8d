"""The shop's site, which runs while the solver works.

`server` answers from the task's stored pages, and with `error.html` where it has none to give.
`search` answers for a site that has a search in place of a list.
"""
