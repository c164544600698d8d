"""The wrong and the equivalent answers with which `validate` tests the checker.

Start at `answers`. `solver` crawls and `reader` parses, each with a switch for every mistake.
`search` has the wrong answers for a site that has a search in place of a list.
"""
