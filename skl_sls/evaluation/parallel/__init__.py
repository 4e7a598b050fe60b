"""Where refits run: joblib's workers, a Dask cluster or child processes."""

from ._child import CRASHED
from ._workers import Workers

__all__ = ["CRASHED", "Workers"]
