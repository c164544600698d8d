"""What the parts of the kit exchange.

`files` has the names and documents of a task, and `routes` says which page a URL leads to.
`search` describes a site that has a search in place of a list.
"""
