"""Makes the stand-in for some of a problem's rows, without a look at the others' targets."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..._data import as_numeric, column_kind, each_column, plain_numbers, take_columns, take_rows
from ..._process import no_warnings
from ..._types import Floats, Indices
from ...evaluation import groups_of, model_input, offsets_of
from ...search import Prices, mask_of
from .._job import Job
from .._rows import classes_of, sample_rows, weights_of
from ._numbers import Numbers, standardised
from ._protocol import Ranking, StandIn, discounts
from ._ridge import Ridge
from ._sample import Sample, Sampler
from ._target import target_of

#: A stand-in gets this many columns at most: the best of those that are tried one at a time.
_MAX_COLUMNS = 1024
#: It gets this many times the root of the number of rows, which is all of them up to 40,000.
_ROWS_BY_ROOT = 200
#: And no more than this many cells of the table, unless that leaves only a few rows.
_MAX_CELLS, _FEW_ROWS = 2**23, 1000


class Source:
    """Excluded columns are not seen, since one may give the target away."""

    def __init__(self, job: Job, max_cells: float = np.inf) -> None:
        self._job, self._problem = job, job.problem
        self._columns = np.flatnonzero(job.features.allowed)
        weights, n_rows = weights_of(job.problem), job.problem.X.shape[0]
        self._sampler = Sampler(job.problem, weights, job.seed)
        rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights > 0)
        fitting = min(max_cells, _MAX_CELLS) / min(len(self._columns), _MAX_COLUMNS)
        count = int(max(min(_ROWS_BY_ROOT * np.sqrt(n_rows), fitting), _FEW_ROWS))
        rng, classes = np.random.default_rng(job.seed), classes_of(job.problem)[rows]
        #: The rows that any stand-in may see: some of those with weight, and all of a rare class.
        self.pool = rows[sample_rows(classes, count, rng, least=count // 4)]

    def sample(self, rows: Indices) -> Sample:
        """Return those of ``rows`` that are looked at."""
        inside = self.pool[mask_of(rows, self._problem.X.shape[0])[self.pool]]
        # A training set that the pool misses gets a single row, from which nothing can be learnt.
        return self._sampler(inside if inside.size else self.pool[:1])

    def stand_in(self, sample: Sample) -> StandIn:
        """Return a ridge fit for a linear model, and a booster for any other."""
        return self._ridge(sample) if self._job.preset.linear else self._booster(sample)

    def rank_singly(self, sample: Sample, prices: Prices | None) -> Ranking:
        """Rank by the user's score function, or else by what each feature explains alone."""
        job = self._job
        if callable(job.settings.init):
            merits = job.features.reduce(self._by_function(job.settings.init, sample.rows))
        else:
            merits = self._by_bit(self._numbers(sample).marginal(), self._columns)
        merits = merits * discounts(prices, np.ones(len(merits), dtype=bool))
        return Ranking(np.argsort(-merits, kind="stable"), [])

    def _ridge(self, sample: Sample) -> StandIn:
        problem, space, rows = self._problem, self._job.space, sample.rows
        X, sources = model_input(problem, rows, self._columns) or (None, self._columns)
        numbers = self._numbers(sample, X)
        marginal, groups = numbers.marginal(), groups_of(problem)
        trust = np.ones(len(sources)) if groups is None else numbers.trust(groups[rows])
        merits = self._by_bit(marginal * trust, sources)
        # A bit is trusted as far as its best column is.
        trust = (merits + 1e-30) / (self._by_bit(marginal, sources) + 1e-30)
        order = np.argsort(-merits, kind="stable")
        kept = self._first_columns(sources, order)
        data = numbers.columns(kept), numbers.target, self._bits(sources[kept])
        return Ridge(*data, order, trust, keeps_most=2 * space.min_weight > space.n_bits)

    def _booster(self, sample: Sample) -> StandIn:
        from ._booster import Booster  # It loads numba.

        job, columns = self._job, self._columns
        order = np.arange(job.space.n_bits)
        if len(columns) > _MAX_COLUMNS:
            # The codes of a category say nothing of its worth.
            marginal = np.where(self._unordered, np.inf, self._numbers(sample).marginal())
            order = np.argsort(-self._by_bit(marginal, columns), kind="stable")
        positions, views = self.pool.searchsorted(sample.rows), []
        for column, codes in self._bins(self._first_columns(columns, order)):
            if np.ptp(codes := codes.take(positions)):
                views.append((columns[column], codes))
        table = np.array([codes for _, codes in views], np.uint8).reshape(-1, len(positions))
        levels = {row: codes for row, (_, codes) in enumerate(views) if codes.dtype != np.uint8}
        bits = self._bits(np.array([column for column, _ in views], dtype=np.intp))
        target = target_of(job.problem, sample)
        values: Any = target.values
        if not target.binary:
            # A rate's distribution depends on its exposure, and only its mean does not.
            values = _tamed(values) if offsets_of(job.problem) is None else values
            values = standardised(values, target.weights, rooted=False)
        target = target._replace(values=values.astype(np.float32))
        return Booster(table, levels, bits, order, target, sample, job.seed, job.preset.solved)

    @cached_property
    def _table(self) -> Any:
        """The pool's rows and the allowed columns."""
        X = self._problem.X
        X = take_rows(X, self.pool) if len(self.pool) < X.shape[0] else X
        return take_columns(X, self._columns) if len(self._columns) < X.shape[1] else X

    @cached_property
    def _bins(self) -> Any:
        from ._bins import Bins

        return Bins(self._table)

    @cached_property
    def _numeric(self) -> Any:
        return as_numeric(self._table)

    @cached_property
    def _unordered(self) -> Any:
        if plain_numbers(self._table) is not None:
            return False
        return pd.Series(map(column_kind, each_column(self._table))).eq("unordered").to_numpy()

    def _numbers(self, sample: Sample, X: Any = None) -> Numbers:
        """Return the sample's target with ``X``, or else with its own columns as numbers."""
        X = self._numeric[self.pool.searchsorted(sample.rows)] if X is None else X
        X = X.tocsc() if sparse.issparse(X) else X
        if self._problem.y is None:
            return Numbers(X, np.zeros(0), sample.weights)
        target = target_of(self._problem, sample)
        return Numbers(X, target.values, target.weights)

    def _bits(self, columns: Indices) -> Indices:
        return self._job.features.bit_of[columns].clip(-1)

    def _by_bit(self, values: Floats, columns: Indices) -> Floats:
        """Return the largest value among each bit's columns."""
        tops = np.zeros(self._job.space.n_bits + 1)
        np.maximum.at(tops, self._bits(columns), values)
        return tops[:-1]

    def _first_columns(self, columns: Indices, order: Indices) -> Indices:
        """Return the positions of the included columns and of those of the first bits."""
        places = np.append(order.argsort(), -1)[self._bits(columns)]
        return np.sort(np.argsort(places, kind="stable")[:_MAX_COLUMNS])

    def _by_function(self, function: Callable[..., Any], rows: Indices) -> Floats:
        y = None if self._problem.y is None else take_rows(self._problem.y, rows)
        with no_warnings():  # A constant column's NaN puts it last.
            result = function(self._numeric[self.pool.searchsorted(rows)], y)
        given = np.asarray(result[0] if isinstance(result, tuple) else result, dtype=float)
        if given.shape != self._columns.shape:
            raise ValueError(
                f"init={function!r} must return a score for each of the {len(self._columns)} "
                f"columns, but returned shape {given.shape}."
            )
        scores = np.full(len(self._job.features.allowed), np.nan)
        scores[self._columns] = given
        return scores


def _tamed(values: Floats) -> Floats:
    """Draw in the tails of each output, or a few rows would decide which columns have support."""
    values = values - np.median(values, axis=0)
    return np.arcsinh(values / (2 * np.abs(values).mean(axis=0) + np.finfo(float).tiny))
