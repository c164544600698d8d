"""Finding files without any metadata, and joining their fragments by their own structure."""
