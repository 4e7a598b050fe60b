"""Our own orders of the features, made from some rows alone."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier

from ..._data import as_numeric, take_columns, take_rows
from ..._process import no_warnings
from ..._types import Floats, Indices, Mask
from ...evaluation import model_input, model_target
from ...search import mask_of
from .._job import Job
from .._rows import classes_of, sample_rows, weights_of
from ._linear import HEAVY, LIGHT, MAX_STEPS, RidgeProblem
from ._numbers import Numbers, outputs_of
from ._order import Discount, lead

#: A ranking sees this many cells, or this many rows if that is more. The forest sees no more rows.
_MAX_CELLS, _FEW_ROWS = 2**23, 4000
#: The linear rankings sort this many columns: the best of those that are tried one at a time.
_LINEAR_POOL = 1024
#: In a ratio of gain to price, every feature costs this share of the mean price besides its own.
#: Otherwise a free column of noise would come before everything.
HANDLING = 0.05


class Ranker:
    """Ranks the bits. Excluded columns are not seen: one may give the target away."""

    def __init__(self, job: Job) -> None:
        self._job, self._problem = job, job.problem
        self._columns = np.flatnonzero(job.features.allowed)
        self._weights = weights_of(job.problem)

    def orders(self, rows: Indices) -> list[Indices]:
        """Return one or more orders, best first, for which no other rows were looked at."""
        job = self._job
        if callable(job.settings.init):
            return self._by_function(job.settings.init, rows)
        if self._problem.y is None:
            return [self.quick_order(rows)]
        linear = job.preset.evidence == "linear"
        numbers = self._numbers(rows, as_model_sees=linear)
        steps = MAX_STEPS if linear else MAX_STEPS // 8  # Then it is only a second opinion.
        marginal, orders = numbers.marginal(), []
        for priced, discount in enumerate(self.discounts(rows)):
            merits = self._by_bit(marginal, numbers) * discount(self._everything)
            order = np.argsort(-merits, kind="stable")
            if not linear:
                orders.append(self._forest(numbers, order, discount))
            if linear or job.preset.cheap:
                ridge = self._ridge(numbers, order)
                # A heavy penalty welcomes copies of a column, which are not worth a price.
                found = [ridge.forward(LIGHT if priced else HEAVY, discount, steps)]
                if linear and not priced and 2 * job.space.min_weight > len(order):
                    # Where most features must stay, it is the last ones to go that matter.
                    found += [ridge.backward(LIGHT, discount, found[0]), order]
                elif linear and not priced:
                    found += [ridge.forward(LIGHT, discount), order]
                orders += [lead(order, first) for first in found]
        return orders

    def quick_order(self, rows: Indices) -> Indices:
        """Return the order by what each feature explains alone."""
        numbers = self._numbers(rows)
        return np.argsort(-self._by_bit(numbers.marginal(), numbers), kind="stable")

    def discounts(self, rows: Indices) -> list[Discount]:
        """Return the factors for a ranking by gain, and with prices two by gain for the price."""
        trust, prices = np.ones(self._job.space.n_bits), self._job.space.prices
        groups = self._problem.split_params.get("groups")
        if groups is not None and self._problem.y is not None:
            numbers, codes = self._numbers(rows), pd.factorize(np.ravel(groups), False, False)[0]
            effects = numbers.design_effects(codes[self._sample(rows)])
            trust /= np.maximum(self._by_bit(effects, numbers), 1)
        if prices is None or not prices.amounts.any():
            return [lambda mask: trust]
        handling = HANDLING * prices.amounts.sum() / len(trust)
        # Gain does not show that a dear feature has a cheap substitute. By the squared price it
        # is the first to go, and the curve tells whether it is missed.
        return [
            lambda mask: trust,
            lambda mask: trust / (prices.shares(mask) + handling),
            lambda mask: trust / (prices.shares(mask) + handling) ** 2,
        ]

    @property
    def _everything(self) -> Mask:
        return np.ones(self._job.space.n_bits, dtype=bool)

    @cached_property
    def _pool(self) -> Indices:
        """The rows that any ranking may see: those with weight, and all of a rare class."""
        n_rows = self._problem.X.shape[0]
        rows = np.arange(n_rows) if self._weights is None else np.flatnonzero(self._weights > 0)
        count = _FEW_ROWS
        if self._job.preset.evidence == "linear":
            count = max(count, _MAX_CELLS // min(len(self._columns), _LINEAR_POOL))
        rng = np.random.default_rng(self._job.seed)
        return rows[sample_rows(classes_of(self._problem)[rows], count, rng, least=count // 4)]

    @cached_property
    def _table(self) -> Any:
        return self._numeric(self._pool)

    def _numeric(self, rows: Indices) -> Any:
        X = self._problem.X
        X = take_rows(X, rows) if len(rows) < X.shape[0] else X
        X = take_columns(X, self._columns) if len(self._columns) < X.shape[1] else X
        # Accelerated models see only imputed gaps, so their ranking does too.
        by_forest = not (self._job.preset.solved or callable(self._job.settings.init))
        return as_numeric(X, gaps_apart=by_forest and self._job.preset.evidence != "linear")

    def _sample(self, rows: Indices) -> Indices:
        inside = self._pool[mask_of(rows, self._problem.X.shape[0])[self._pool]]
        # A training set that is too small for the pool to touch must still be ranked somehow.
        return inside if inside.size else self._pool[:1]

    def _numbers(self, rows: Indices, *, as_model_sees: bool = False) -> Numbers:
        problem, rows = self._problem, self._sample(rows)
        found = model_input(problem, rows, self._columns) if as_model_sees else None
        X, sources = found or (self._table[self._pool.searchsorted(rows)], self._columns)
        y = None if problem.y is None else take_rows(problem.y, rows)
        weights = np.ones(len(rows)) if self._weights is None else self._weights[rows]
        return Numbers(
            X.tocsc() if sparse.issparse(X) else X,
            self._job.features.bit_of[sources].clip(-1),
            outputs_of(
                model_target(problem, rows) if found else y,
                classes=is_classifier(problem.estimator),
            ),
            weights / weights.mean(),
        )

    def _by_bit(self, values: Floats, numbers: Numbers) -> Floats:
        """Return the largest value among each bit's columns."""
        tops = np.zeros(self._job.space.n_bits + 1)
        np.maximum.at(tops, numbers.bits, values)
        return tops[:-1]

    def _first_columns(self, numbers: Numbers, order: Indices, count: int) -> Indices:
        """Return the included columns and those of the first bits, ``count`` at most."""
        places = np.append(order.argsort(), -1)[numbers.bits]
        return np.argsort(places, kind="stable")[:count]

    def _ridge(self, numbers: Numbers, order: Indices) -> RidgeProblem:
        columns = np.sort(self._first_columns(numbers, order, _LINEAR_POOL))
        X, bits = numbers.columns(columns), numbers.bits[columns]
        return RidgeProblem(X, numbers.target, bits, len(order))

    def _forest(self, numbers: Numbers, order: Indices, discount: Discount) -> Indices:
        from ._forest import rank_by_forest  # It loads numba.

        columns = self._first_columns(numbers, order, _MAX_CELLS // numbers.X.shape[0])
        rng = np.random.default_rng(self._job.seed)
        return lead(order, rank_by_forest(numbers, columns, len(order), discount, rng))

    def _by_function(self, function: Callable[..., Any], rows: Indices) -> list[Indices]:
        rows = np.unique(rows)
        y = None if self._problem.y is None else take_rows(self._problem.y, rows)
        with no_warnings():  # A constant column's NaN puts it last.
            result = function(self._numeric(rows), y)
        given = np.asarray(result[0] if isinstance(result, tuple) else result, dtype=float)
        if given.shape != self._columns.shape:
            raise ValueError(
                f"init={function!r} must return a score for each of the {len(self._columns)} "
                f"columns, but returned shape {given.shape}."
            )
        scores = np.full(len(self._job.features.allowed), np.nan)
        scores[self._columns] = given
        merits = self._job.features.reduce(scores)
        priced = [merits * discount(self._everything) for discount in self.discounts(rows)[1:]]
        return [np.argsort(-one, kind="stable") for one in (merits, *priced)]
