"""Early stopping for boosters, on rows held back from whatever they are fitted on."""

from ._wrapper import EarlyStopping

__all__ = ["EarlyStopping"]
