"""Reading mail: mbox collections, Maildirs and MIME."""
