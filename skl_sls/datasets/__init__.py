"""Real data from OpenML: the only code that touches the network."""

from ._openml import load_openml

__all__ = ["load_openml"]
