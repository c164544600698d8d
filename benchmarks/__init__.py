"""Our speed and memory beside their peers, measured in one run: `make bench`."""
