"""Where pickles of version 1 look for this class."""

from ._assess import Assessment

__all__ = ["Assessment"]
