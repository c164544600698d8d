"""The trial answers with which `validate` tests the checker.

`answers` lists them. `solver`, `resuming` and `mailbox_script` are delivered as text and run in a
sandbox, so they use only the standard library.
"""
