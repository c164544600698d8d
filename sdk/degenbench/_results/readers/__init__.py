"""One reader for each kind of result. What it cannot make sense of is an unreadable run."""
