"""What the parts of the kit exchange.

`files` has the names and documents of a task, and `log` the spools' record of requests. A task
without a catalog has the documents in `search`, and articles with the headers of `netnews`.
"""
