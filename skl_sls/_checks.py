"""The rules for parameters, each stated once."""

import copy
import os
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import numpy as np


def is_number(value: Any) -> bool:
    """Tell a real number from a flag, NaN or anything else."""
    return isinstance(value, Real) and not isinstance(value, bool) and value == value


def is_integer(value: Any) -> bool:
    """Tell an integer from a flag or anything else."""
    return is_number(value) and isinstance(value, Integral)


def is_count(value: Any) -> bool:
    """Tell whether ``value`` is a positive integer."""
    return is_integer(value) and value >= 1


def is_word(value: Any, *words: str) -> bool:
    """Tell whether ``value``, which may be an array, is one of ``words``."""
    return isinstance(value, str) and value in words


_Rule = tuple[Callable[[Any], bool], str]
_PROBABILITY: _Rule = (lambda v: is_number(v) and 0 <= v <= 1, "a probability from 0 to 1")
_LIMIT: _Rule = (lambda v: v is None or is_count(v), "a positive integer or None")
_AMOUNT: _Rule = (lambda v: v is None or (is_number(v) and v >= 0), "a number, at least 0, or None")
_RULES: dict[str, _Rule] = {
    "n_bits": (is_count, "a positive integer"),
    "fitness": (callable, "a function"),
    "noise_prob": _PROBABILITY,
    "restart_prob": _PROBABILITY,
    "greedy": (lambda v: is_word(v, "strict", "soft", "restart"), "'strict', 'soft' or 'restart'"),
    "neighborhood": (
        lambda v: is_word(v, "full", "first") or is_count(v),
        "'full', 'first' or a positive integer",
    ),
    "size_penalty": (lambda v: is_number(v) and 0 <= v < np.inf, "a finite number, at least 0"),
    "max_evals": _LIMIT,
    "patience": _LIMIT,
    "max_time": (lambda v: v is None or (is_number(v) and v > 0), "a positive number or None"),
    "target_score": (lambda v: v is None or is_number(v), "a number or None"),
    "tolerance": _AMOUNT,
    "max_price": _AMOUNT,
    "callback": (lambda v: v is None or callable(v), "a function or None"),
    "cost_model": (
        lambda v: v is None or callable(v) or is_word(v, "measure"),
        "None, 'measure' or a cost model",
    ),
    "accelerate": (lambda v: isinstance(v, bool | np.bool_), "True or False"),
    "return_train_score": (lambda v: isinstance(v, bool | np.bool_), "True or False"),
    "n_jobs": (
        lambda v: v is None or (is_integer(v) and v != 0),
        "an integer other than 0, or None",
    ),
    "eval_timeout": (
        lambda v: v is None or (is_number(v) and 0 < v <= 4e6),
        "seconds above 0 and up to 4e6, or None",
    ),
    "checkpoint": (
        lambda v: v is None or (isinstance(v, str | os.PathLike) and v != ""),
        "a path or None",
    ),
    "verbose": (
        lambda v: isinstance(v, Integral | np.bool_) and int(v) >= 0,
        "an integer that is not negative",
    ),
}


def check_parameters(*, allow_auto: bool = False, **values: Any) -> None:
    """Raise a ValueError that names the first parameter to break its rule."""
    for name, value in values.items():
        holds, wanted = _RULES[name]
        if not (holds(value) or (allow_auto and is_word(value, "auto"))):
            either = "'auto' or " if allow_auto else ""
            raise ValueError(f"{name} must be {either}{wanted}, got {value!r}.")


def make_seed(random_state: Any) -> int:
    """Turn ``random_state`` into a seed, without advancing it or the global generator."""
    if isinstance(random_state, np.random.RandomState):
        return int(copy.deepcopy(random_state).randint(2**31 - 1))
    try:
        return int(np.random.default_rng(copy.deepcopy(random_state)).integers(2**31 - 1))
    except (TypeError, ValueError) as error:
        raise ValueError(
            "random_state must be None, an integer that is not negative or a NumPy random "
            f"generator, got {random_state!r}."
        ) from error


def nearest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest of ``known``, or nothing if there are none."""
    by_folded = {name.casefold(): name for name in known}
    matches = get_close_matches(word.casefold(), by_folded, n=1, cutoff=0)
    return f" The nearest match is {by_folded[matches[0]]!r}." if matches else ""
