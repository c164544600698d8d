"""Putting tasks to models, by ourselves or through Harbor, verifiers and Inspect."""
