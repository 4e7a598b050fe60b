"""Changes that a fit makes to the state of the whole process, and undoes."""

import gc
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

#: What differs between repeats of one warning: lists of columns, and numbers.
_DETAILS = re.compile(r"\[.*?\]|[-+]?\d[\d.]*(e[-+]?\d+)?", re.DOTALL)


@contextmanager
def warnings_once() -> Iterator[None]:
    """Drop repeats. Python would too, but forgets what it has shown whenever a filter changes."""
    show = warnings.showwarning
    seen: set[tuple[type[Warning], str]] | None = set()

    def show_new(message: Warning | str, category: type[Warning], *args: Any, **kw: Any) -> None:
        if seen is not None:
            key = category, _DETAILS.sub("", str(message))
            if key in seen:
                return
            seen.add(key)
        show(message, category, *args, **kw)

    warnings.showwarning = show_new
    try:
        yield
    finally:
        warnings.showwarning = show
        # A fit in another thread may put this hook back, so it must be harmless from now on.
        seen = None


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    """Pause the garbage collector, one pass of which can outlast many fits."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
