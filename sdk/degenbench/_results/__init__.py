"""What is made of stored runs: reports, new grades and comparisons."""
