"""The oracles: one solver per task family, working from the public side alone."""
