"""Making a task: mail as values first, and from them the files and what must be delivered."""
