"""The news spools that run while the solver works.

Start at `server`, which owns the sockets. Each command passes `gate` (MODE READER, TLS and the
login) on its way to `session` (the reader commands). `wiretap` sees passwords sent outside TLS.
`spool` is what a session reads. In a search, `flood` fills it and `meter` keeps the quota.
"""
