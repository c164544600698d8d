"""Scripts that set up a checkout. They are not part of the installed package."""
