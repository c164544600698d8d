"""The trial answers with which `validate` tests the checker.

`answers` lists them, and fills in the templates in `c/`. `mutants` changes single operators.
"""
