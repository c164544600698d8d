"""What the parts of the kit exchange.

`files` has the names and documents of a task, and `log` the spools' record of requests.
"""
