"""The solver's machine. `root` sets apt and dpkg up in it, and `live` opens and captures it."""
