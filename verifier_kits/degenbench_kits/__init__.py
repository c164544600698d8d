"""The kits: one generator, world, checker and set of trial answers per task family."""
