"""Plumbing that knows nothing of tasks: errors, folders, stored documents and the process pool."""
