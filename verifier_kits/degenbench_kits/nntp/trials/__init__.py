"""The wrong and the equivalent answers with which `validate` tests the checker.

Start at `answers`. `solver` is a second solver with a switch for each mistake, built on
`solver_client` and `solver_files`; `naive` sets those switches for a task's traps. A task without a
catalog has its own answers, in `search`.
"""
