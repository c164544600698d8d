"""Trial answers. `answers` lists them; `solver` and `forgeries` make some of them."""
