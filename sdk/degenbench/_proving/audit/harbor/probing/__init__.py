"""What to try on a task, and how much it would mean if it passed. Nothing here runs anything."""
