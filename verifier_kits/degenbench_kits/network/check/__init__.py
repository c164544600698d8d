"""The checker. `checker` and `scope` judge a tree, and `mesh` a mesh."""
