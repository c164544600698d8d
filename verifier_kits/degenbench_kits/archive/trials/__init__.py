"""The wrong and the equivalent answers with which `validate` tests the checker.

Start at `answers`. `solver` is a second solver with a switch for each mistake, and
`extractors` has the programs for a task that asks for one.
"""
