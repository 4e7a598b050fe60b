"""Make pickles name a class by its public path, so that its module is free to move."""

import sys
from collections.abc import Callable


def public[Class: type](package: str) -> Callable[[Class], Class]:
    """Return a decorator for a class that ``package`` exports."""

    def rename(kind: Class) -> Class:
        # doctest passes over a class that seems to come from elsewhere, unless it is listed here.
        vars(sys.modules[kind.__module__]).setdefault("__test__", {})[kind.__name__] = kind
        kind.__module__ = package
        return kind

    return rename
