"""The steps of one fit, and what runs them."""

from ._run import run, summary, warn_of_flaws
from ._state import State

__all__ = ["State", "run", "summary", "warn_of_flaws"]
