"""Checks of the arguments that landscapes, chains and ``recommend`` share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_parameters, is_integer, is_number, is_word
from .._types import Floats, Mask

Ints = NDArray[np.int64]


def check_integer(name: str, value: Any, low: int, high: int) -> None:
    """Raise unless ``value`` is an integer from ``low`` to ``high``."""
    if not (is_integer(value) and low <= value <= high):
        raise ValueError(f"{name} must be an integer from {low} to {high:,}, got {value!r}.")


def check_probabilities(name: str, value: ArrayLike) -> Floats:
    """Return ``value`` as an array of numbers from 0 to 1."""
    message = f"{name} must be a probability from 0 to 1, got {{!r}}."
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(message.format(value)) from error
    bad = ~((array >= 0) & (array <= 1))
    if bad.any():
        raise ValueError(message.format(float(array[bad][0]) if array.ndim else value))
    return array


def check_greedy(greedy: ArrayLike) -> Mask:
    """Return where ``greedy`` is ``"soft"``."""
    flags = np.asarray(greedy, dtype=object)
    if not all(flag in ("strict", "soft") for flag in flags.flat):
        raise ValueError(f"greedy must be 'strict' or 'soft', got {greedy!r}.")
    return np.asarray(flags == "soft")


def check_neighborhood(neighborhood: Any, n_bits: int) -> int | None:
    """Return how many neighbours a Greedy step scores, or None for first choice."""
    check_parameters(neighborhood=neighborhood)
    if isinstance(neighborhood, str):
        return n_bits if neighborhood == "full" else None
    return min(int(neighborhood), n_bits)


def check_init(init: Any, names: str = "'uniform'") -> float:
    """Return the probability that a restart sets each bit; ``names`` is for the message."""
    if is_word(init, "uniform"):
        return 0.5
    if is_number(init) and 0 < init < 1:
        return float(init)
    raise ValueError(f"init must be {names} or a number strictly between 0 and 1, got {init!r}.")
