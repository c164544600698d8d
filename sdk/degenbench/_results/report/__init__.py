"""Reports: readers turn each source into runs, and every figure is computed from those."""
