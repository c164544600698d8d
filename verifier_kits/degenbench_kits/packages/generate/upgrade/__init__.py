"""Making a server that lost power in the middle of an upgrade.

`task` is the way in. `graph` draws the packages among which the smallest change must be found,
`services` builds those with `settings` and `tables` from their `plans`, and `fixtures` those whose
files go astray. All of them fill in a `server`, which writes dpkg's database and apt's `logs` as
the power cut left them.
"""
