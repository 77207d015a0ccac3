"""Public names whose modules load on first use, so that importing a package stays cheap.

The lazy-loader library would replace these few lines with a dependency, and a stub file for each package.
"""

import importlib
from collections.abc import Callable
from typing import Any


def lazy_exports(package: str, **homes: str) -> Callable[[str], Any]:
    """A module-level `__getattr__` that finds each name in its home module."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(homes[name]), name)

    return find
