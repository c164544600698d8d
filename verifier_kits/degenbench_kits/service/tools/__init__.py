"""A restore drill for a user's own backups: `drill` in Python, and `commands` in a shell."""
