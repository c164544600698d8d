"""The replacement server. `live` opens it, with the `programs` that the solver starts there."""
