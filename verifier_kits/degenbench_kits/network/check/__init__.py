"""The checker. `checker` runs the checks, and `scope` tells repairs from other changes."""
