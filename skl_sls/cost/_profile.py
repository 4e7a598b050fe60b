"""The timings of one estimator on one data set, with the models fitted to them."""

import json
import re
from dataclasses import dataclass, fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from .._cost_models import (
    MIN_TIMINGS,
    Alternative,
    ColumnCost,
    LinearCost,
    cost_table,
    find_better_model,
    fit_linear,
    fit_through_origin,
    intervals,
    r_squared,
)
from .._public import public
from ._forecast import N_FOLDS, fit_work
from ._layout import render_page
from ._preset import KINDS, preset_of

if TYPE_CHECKING:
    import pandas as pd

FORMAT = "skl_sls.cost_profile"
VERSION = 1
#: From this R^2 up the line is called a good model; the paper draws the same conclusion at 0.91.
GOOD_R2 = 0.9
FAIR_R2 = 0.5


@public("skl_sls.cost")
@dataclass(frozen=True, eq=False, repr=False)
class CostProfile:
    """What `profile_cost` measured, and the cost models fitted to it. Times are in seconds.

    Attributes
    ----------
    timings : pandas.DataFrame
        ``n_features`` and ``seconds`` of each subset, in the order of timing.
    model : LinearCost
        The least-squares line, with ``alpha`` and ``beta`` not negative.
    r2 : float
        The centred R^2 of ``model``, as `sklearn.metrics.r2_score` defines it. NaN when all
        timings are equal.
    alpha_interval, beta_interval : tuple of float
        95% bootstrap intervals; from 0 to infinity with fewer than ten timings.
    origin_model : LinearCost
        The paper's fit, with ``beta`` held at 0.
    origin_r2, origin_r2_uncentred : float
        Its centred R^2, which can be negative, and its R^2 about zero, which is always higher.
    better_model : callable or None
        A curve, or a line with extra terms for single columns, if that fits clearly better
        than the line. It prints as a formula and works as a cost model.
    quality : {"good", "fair", "poor", "unknown"}
        The line is poor if there is a better model or ``r2`` is below 0.5, and good from 0.9 up.
        Fewer than ten timings leave it unknown.
    verdict : str
        The same in words, with the model to use instead of a poor line.
    fit_seconds, assess_seconds : float
        About how long a default `SLS4CFFSelector.fit` and `skl_sls.assess` would take on these
        data, on one thread. Profile with ``cv=5`` to count the time that predicting takes.
    search : tuple or None
        How the default search treats this kind of model. A profile that version 0.1 saved has
        None, and is taken to be of a model that is refitted for each subset.
    subsets : ndarray of bool, shape (n_timings, n_features)
        The subsets that were timed.
    seconds : ndarray of shape (n_timings,)
        Their times.
    name, estimator : str
        The data set's name and the estimator's ``repr``.
    n_samples : int
        Rows in the data.
    timed : str
        What one timing covers, such as ``"training"``.
    timer, machine : str
        The clock's name; the platform and library versions.
    n_threads : int or None
        The limit on BLAS and OpenMP threads.
    stop_reason : {"complete", "max_time", "interrupted"}
        Why profiling ended.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skl_sls.cost import CostProfile, profile_cost
    >>> profile = profile_cost(GaussianNB(), *load_wine(return_X_y=True), n_sizes=13)
    >>> list(profile.timings.columns)
    ['n_features', 'seconds']
    >>> isinstance(profile, CostProfile) and profile.model.alpha >= 0
    True
    """

    subsets: NDArray[np.bool_]
    seconds: NDArray[np.float64]
    name: str
    estimator: str
    n_samples: int
    timed: str
    timer: str
    n_threads: int | None
    machine: str
    stop_reason: str
    #: The preset's kind, its stand-in and whether it is pairwise; None if version 0.1 saved it.
    search: tuple[str, str, bool] | None = None

    @cached_property
    def _weights(self) -> NDArray[np.int64]:
        return self.subsets.sum(axis=1)

    @property
    def timings(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame({"n_features": self._weights, "seconds": self.seconds})

    @cached_property
    def model(self) -> LinearCost:
        return fit_linear(self._weights, self.seconds)

    @property
    def r2(self) -> float:
        return r_squared(self.seconds, self.model(self._weights))

    @cached_property
    def _intervals(self) -> tuple[tuple[float, float], tuple[float, float]]:
        return intervals(self._weights, self.seconds)

    @property
    def alpha_interval(self) -> tuple[float, float]:
        return self._intervals[0]

    @property
    def beta_interval(self) -> tuple[float, float]:
        return self._intervals[1]

    @property
    def origin_model(self) -> LinearCost:
        return fit_through_origin(self._weights, self.seconds)

    @property
    def origin_r2(self) -> float:
        return r_squared(self.seconds, self.origin_model(self._weights))

    @property
    def origin_r2_uncentred(self) -> float:
        if not self.seconds.any():
            return np.nan
        residuals = self.seconds - self.origin_model(self._weights)
        return float(1 - (residuals @ residuals) / (self.seconds @ self.seconds))

    @cached_property
    def better_model(self) -> Alternative | None:
        return find_better_model(self.subsets, self.seconds)

    @property
    def quality(self) -> str:
        if len(self.seconds) < MIN_TIMINGS or np.ptp(self._weights) == 0:
            return "unknown"
        if self.better_model is not None or not self.r2 >= FAIR_R2:
            return "poor"
        return "good" if self.r2 >= GOOD_R2 else "fair"

    @property
    def verdict(self) -> str:
        if self.quality == "unknown":
            return "There are too few timings or sizes to judge the line."
        if self.quality == "good":
            return "A straight line is a good model."
        if self.quality == "fair":
            return (
                "A straight line is a fair model. No curve and no single column explains the "
                "scatter; a busy machine can cause it."
            )
        better = self.better_model
        if better is None:
            return (
                "A straight line is a poor model: the size explains little of the time. The "
                f"simplest model is a constant: seconds = {self.seconds.mean():.3g}, "
                f"give or take {self.seconds.std():.2g}."
            )
        cause = (
            "depends on which columns are in the subset"
            if isinstance(better, ColumnCost)
            else "follows a curve"
        )
        r2 = r_squared(self.seconds, better.predict(self.subsets))
        return (
            f"A straight line is a poor model: the time {cause}. "
            f"Better, with R² {r2:.2f}: seconds = {better}."
        )

    @property
    def fit_seconds(self) -> float:
        return self._forecast(1)

    @property
    def assess_seconds(self) -> float:
        # Each search has the training rows of one fold. All features are scored once more.
        return N_FOLDS * self._forecast(1 - 1 / N_FOLDS) + self._cv_seconds()[-1]

    def _cv_seconds(self) -> NDArray[np.float64]:
        """Return the time of a default cross-validation, by size."""
        seconds = cost_table(self.better_model or self.model, self.subsets.shape[1])
        folds = re.match(r"(\d+)-fold", self.timed)
        # K folds train on K - 1 times the rows.
        return seconds * (N_FOLDS - 1) / (max(int(folds[1]) - 1, 1) if folds else 1)

    def _forecast(self, rows: float) -> float:
        """Return the seconds of a default fit on this share of the rows."""
        if not self.seconds.any():
            return np.nan
        preset, seconds = preset_of(*self.search or ("single", "trees", False)), self._cv_seconds()
        work = fit_work(preset, seconds / seconds[-1], max(round(rows * self.n_samples), 1))
        return float(work * seconds[-1] * rows)

    def __repr__(self) -> str:
        estimator = self.estimator if len(self.estimator) <= 60 else f"{self.estimator[:57]}..."
        return (
            f"CostProfile of {estimator} on {self.name}: {len(self.seconds)} timings\n"
            f"  {self.timed} seconds = {self.model.alpha:.3g} w + {self.model.beta:.3g}, "
            f"centred R² {self.r2:.2f}\n  {self.verdict}"
        )

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """Return the report for this profile, and write it to ``path``; see `cost_report`."""
        return render_page([self], path)

    def to_json(self, path: str | PathLike[str] | None = None) -> str:
        """Return the profile as versioned JSON, and write it to ``path`` if one is given.

        `pandas.read_json` reads the file as a table with one row for each timing.
        """
        record = {
            "format": FORMAT,
            "version": VERSION,
            **{name: getattr(self, name) for name in _DESCRIPTION},
            # As text, since pandas would take a list for a column.
            "search": self.search and ",".join(map(str, self.search)),
            "n_features_in": self.subsets.shape[1],
            "n_features": self._weights.tolist(),
            "seconds": self.seconds.tolist(),
            "subset": ["0x" + np.packbits(mask).tobytes().hex() for mask in self.subsets],
        }
        text = json.dumps(record, indent=1) + "\n"
        if path is not None:
            Path(path).write_text(text, encoding="utf-8")
        return text

    @classmethod
    def from_json(cls, source: str | PathLike[str]) -> Self:
        """Load a profile from the file that `to_json` wrote, or from the text that it returned."""
        if isinstance(source, str) and source.lstrip().startswith("{"):
            where, content = "The text", source.encode()
        else:
            where, content = str(source), Path(source).read_bytes()
        try:
            record = json.loads(content)
            if not isinstance(record, dict) or record.get("format") != FORMAT:
                raise ValueError(f"its format is not {FORMAT!r}")
            if record["version"] != VERSION:
                raise ValueError(
                    f"it has version {record['version']!r}, and this release reads {VERSION}"
                )
            packed = np.array([bytearray.fromhex(text[2:]) for text in record["subset"]], np.uint8)
            seconds = np.array(record["seconds"], dtype=float)
            if not seconds.size or not ((seconds >= 0) & (seconds < np.inf)).all():
                raise ValueError("seconds must hold timings that are finite and not negative")
            subsets = np.unpackbits(packed, axis=1)[:, : record["n_features_in"]].astype(bool)
            weights = subsets.sum(axis=1)
            shape = (*seconds.shape, record["n_features_in"])
            if subsets.shape != shape or weights.tolist() != record["n_features"] or 0 in weights:
                raise ValueError("subset, seconds, n_features and n_features_in do not agree")
            if search := record.get("search"):
                kind, evidence, pairwise = str(search).split(",")
                if kind not in KINDS:
                    raise ValueError(f"its search names the unknown kind {kind!r}")
                search = kind, evidence, pairwise == "True"
            described = {name: record[name] for name in _DESCRIPTION}
            return cls(subsets, seconds, **described, search=search)
        except KeyError as error:
            raise ValueError(f"{where} is not a cost profile: it lacks {error}.") from error
        except RecursionError:
            raise ValueError(f"{where} is not a cost profile: it is nested too deeply.") from None
        except (ValueError, TypeError, OverflowError) as error:
            raise ValueError(f"{where} is not a readable cost profile: {error}.") from error


_DESCRIPTION = [field.name for field in fields(CostProfile)[2:-1]]
