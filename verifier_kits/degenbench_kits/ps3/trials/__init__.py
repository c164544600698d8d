"""The trial answers with which `validate` tests the checker.

`answers` lists them, and fills in the templates in `c/`. `mutants` changes single operators.
`packed` has those of tasks with `compression`.
"""
