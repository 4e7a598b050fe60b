"""Where refits run: in child processes, or on the joblib backend that the user has chosen."""

from ._children import CRASHED
from ._workers import Workers

__all__ = ["CRASHED", "Workers"]
