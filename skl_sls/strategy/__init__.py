"""What the selector's ``"auto"`` settings stand for."""

from ._plan import Plan, Settings

__all__ = ["Plan", "Settings"]
