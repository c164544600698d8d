"""Checking a user's own migration.

`commands` is the command line, `own_files` the Python functions behind it, and `imap` reads an
account on a server.
"""
