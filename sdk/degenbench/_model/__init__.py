"""The values that pass from stage to stage, and the registry that finds kits and oracles."""
