"""The oracles of the chains, built from the public parts of the families' oracles."""
