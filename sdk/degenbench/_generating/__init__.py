"""From a family, a variant and a seed to a stored task."""
