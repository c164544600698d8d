"""Showing that a checker is right, with answers whose verdict is known."""
