"""Seeded tasks for agents, oracles that solve them, and checkers that are shown to be right."""

import lazy_loader

# The names are those of `__init__.pyi`. Each is imported on first use, which keeps start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
