"""The checker. `checker` judges what `programs/probe.py` saw of the service in a new sandbox.

`comparing` holds the records and uploads against the truth.
"""
