"""Chains: tasks of several steps, built from the public parts of the families."""
