"""For a user's own networks and captures: `own_files` in Python, and `commands` in a shell."""
