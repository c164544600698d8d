"""Trial answers. `answers` and `mesh` list them; `solver` and `forgeries` make some of them."""
