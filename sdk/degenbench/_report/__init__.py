"""Reports: readers turn each source into trials, and every figure is computed from those."""
