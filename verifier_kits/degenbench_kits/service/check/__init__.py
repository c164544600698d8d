"""The checker. `checker` judges what `programs/probe.py` saw of the service in a new sandbox."""
