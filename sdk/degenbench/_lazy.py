"""A package's names that are imported on first use."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module


def lazy_names(
    package: str, names_by_module: Mapping[str, tuple[str, ...]]
) -> Callable[[str], object]:
    """The package's `__getattr__`. A module that is listed without names stands for itself."""

    def find(name: str) -> object:
        for module, names in names_by_module.items():
            if name in (names or [module]):
                loaded = import_module(f"{package}.{module}")
                found = getattr(loaded, name) if names else loaded
                setattr(sys.modules[package], name, found)
                return found
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
