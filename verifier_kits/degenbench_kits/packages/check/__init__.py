"""The checker.

`checker` is the way in. `status` judges dpkg's records, and `trust` apt's configuration: `survey`
has apt itself read the `sources` and the `settings`, of which `harmless` says which may change.
`replay` then installs once more on a fresh machine. An interrupted upgrade is judged by `upgrade`.
Both checkers read the submission through `captured`.
"""
