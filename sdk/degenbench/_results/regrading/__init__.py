"""Checking many stored submissions again, without a solver."""
