"""Nearest neighbours."""

from ._neighbors import NeighborsFamily

__all__ = ["NeighborsFamily"]
