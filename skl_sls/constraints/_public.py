"""The built-in rules as users write them. They hold settings and no data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._checks import is_integer, is_number, is_word
from .._public import public


@public("skl_sls.constraints")
@dataclass(frozen=True)
class MaxCorrelation:
    """No two selected numeric columns have an absolute correlation above ``limit``.

    As in `pandas.DataFrame.corr`, a pair goes by the rows that have both values. Booleans count as
    numbers. Categories, text, dates and constant columns are not restricted.

    Parameters
    ----------
    limit : float
        From 0 to 1.
    method : {"pearson", "spearman"}, default="pearson"
    """

    limit: float
    method: str = "pearson"

    def __post_init__(self) -> None:
        if not (is_number(self.limit) and 0 <= self.limit <= 1):
            raise ValueError(f"MaxCorrelation takes a limit from 0 to 1, got {self.limit!r}.")
        if not is_word(self.method, "pearson", "spearman"):
            raise ValueError(f"method must be 'pearson' or 'spearman', got {self.method!r}.")


@public("skl_sls.constraints")
@dataclass(frozen=True)
class MaxVIF:
    """No selected numeric column has a variance inflation factor above ``limit``.

    The factor is 1 / (1 - R²) of a regression, with an intercept, on the other selected numeric
    columns. A missing value counts as its column's mean. Categories, text, dates and constant
    columns are left out.

    Parameters
    ----------
    limit : float
        At least 1.
    """

    limit: float

    def __post_init__(self) -> None:
        if not (is_number(self.limit) and self.limit >= 1):
            raise ValueError(f"MaxVIF takes a limit of at least 1, got {self.limit!r}.")


@public("skl_sls.constraints")
@dataclass(frozen=True)
class CoefficientSigns:
    """In the model fitted to the selected columns, no numeric column has the wrong sign.

    The model must be linear, with one output or two classes, and may end a Pipeline. A column's
    sign is the direction in which the prediction moves when that column alone goes from its lowest
    value to its highest. After a scaler or an imputer, that is the sign of its coefficient. A
    coefficient of zero is never wrong. Categories, text and dates are not restricted.

    Parameters
    ----------
    signs : dict, 1 or -1, optional
        By default each column must have the sign of its correlation with ``y``, over the rows that
        have a value. A dict gives 1 or -1 by name or position, and leaves other columns free. A
        number holds for all columns. With two classes, 1 raises the chance of ``classes_[1]``.
    """

    signs: Any = None

    def __post_init__(self) -> None:
        given = self.signs.values() if isinstance(self.signs, Mapping) else [self.signs]
        if self.signs is not None and not all(is_number(s) and s in (1, -1) for s in given):
            raise ValueError(f"signs must be 1, -1 or a dict of them, got {self.signs!r:.80}.")


@public("skl_sls.constraints")
@dataclass(frozen=True)
class Requires:
    """A column is selected only together with those that it needs.

    Parameters
    ----------
    needs : dict
        Such as ``{"a:b": ["a", "b"]}``. It takes names, positions and keys of ``feature_groups``.
    """

    needs: Mapping[Any, Any]

    def __post_init__(self) -> None:
        if not isinstance(self.needs, Mapping):
            raise TypeError(f"Requires takes a dict, got {self.needs!r:.80}.")


@public("skl_sls.constraints")
@dataclass(frozen=True)
class AtMost:
    """At most ``count`` of some columns are selected. One of ``feature_groups`` counts as one.

    Parameters
    ----------
    count : int
    columns : names or positions
    """

    count: int
    columns: Any

    def __post_init__(self) -> None:
        if not (is_integer(self.count) and self.count >= 0):
            raise ValueError(f"AtMost takes a count of 0 or more first, got {self.count!r:.80}.")
