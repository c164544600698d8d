"""One module for each suite, with a function `rows(scratch)`."""
