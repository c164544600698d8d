"""Trial answers. `answers` lists them, and most are variations of the second `solver`."""
