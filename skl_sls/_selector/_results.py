"""What a fitted selector shows, and how it moves to another subset."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._checks import check_parameters, is_integer, is_word
from .._types import Indices, Mask
from ..search import History, Prices, Space
from ._findings import Findings
from ._front import Front, find_row, price_front
from ._transform import TableSelector


class NotAvailable(AttributeError, ValueError):
    """This fit has no such result. As an AttributeError, it lets ``hasattr`` say so."""


class FittedSelector(TableSelector):
    """The attributes that are worked out from a fit's history and findings."""

    _space: Space
    _history: History
    #: None in a selector that version 0.1 stored.
    _findings: Findings | None
    _fit_row: int
    _n_folds: int

    @property
    def unseen_score_(self) -> float:
        """The score to expect on new rows."""
        return self._found("unseen_score_").unseen_score(self._features.bits(self.support_))

    @property
    def all_features_score_(self) -> float:
        """The cross-validated score with every column that is not excluded."""
        return self._found("all_features_score_").all_features_score

    @property
    def curve_(self) -> pd.DataFrame:
        """The score on unseen rows, by size."""
        return self._found("curve_").curve_frame(self._features.n_fixed)

    @property
    def fold_scores_(self) -> pd.DataFrame:
        """The score of the selected columns and of all columns, by fold."""
        return self._found("fold_scores_").folds_frame(self.best_index_)

    @property
    def ranking_(self) -> Indices:
        """1 for the selected columns, and then the order in which the others would join."""
        order, features = self._found("ranking_").order, self._features
        others = order[~features.bits(self.support_)[order]]
        ranks = np.ones(features.n_bits, dtype=np.intp)
        ranks[others] += 1 + np.arange(len(others))
        return features.spread(ranks, included=1, excluded=len(others) + 2)

    @property
    def history_(self) -> pd.DataFrame:
        """One row for each distinct subset."""
        check_is_fitted(self)
        return self._history.to_frame(self._features.n_fixed)

    @property
    def front_(self) -> pd.DataFrame:
        """The best subset found of each size."""
        return self._with_names(self._front().figures())

    @property
    def price_(self) -> float:
        """The price of the selected columns."""
        return self._prices("price_").of(self._features.bits(self.support_))

    @property
    def price_front_(self) -> pd.DataFrame:
        """By rising price, each scored subset that beats all cheaper ones."""
        prices = self._prices("price_front_")
        rows, amounts = price_front(self._history, prices)
        figures = self.history_.iloc[rows][["n_features", "score"]].rename_axis("row")
        figures.insert(0, "price", amounts)
        return self._with_names(figures)

    def get_subset(self, row: int) -> Mask:
        """Return the columns of a row of ``history_``, as a mask."""
        check_is_fitted(self)
        return self._features.columns(self._history.subset(row))

    def reselect(
        self,
        n_features: int | str | None = None,
        *,
        tolerance: float | None = None,
        max_price: float | None = None,
    ) -> Self:
        """Select another subset, without the data. Give one of the three arguments.

        This changes ``support_`` and the scores that go with it, so refit any model that was
        trained on the output of `transform`.

        Parameters
        ----------
        n_features : int, "one_se", "best" or "fit", optional
            An integer is any allowed size. The subset is the curve's, or else the top of
            ``ranking_``; with a numeric ``size_penalty`` or no curve, that of ``front_`` comes
            first. ``"best"`` is the top score in ``front_``, and ``"one_se"`` the smallest subset
            there within one standard error of it. ``"fit"`` is what `fit` chose.
        tolerance : float, optional
            The smallest subset, or with prices the cheapest, on the curve that is sure to lose at
            most this much of ``all_features_score_``.
        max_price : float, optional
            The best subset in ``price_front_`` that costs no more.

        Returns
        -------
        self

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from skl_sls import SLS4CFFSelector
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> selector = SLS4CFFSelector(GaussianNB(), max_features=2, random_state=0).fit(X, y)
        >>> selector.reselect(1).get_feature_names_out().tolist()
        ['flavanoids']
        """
        check_is_fitted(self, "_history")
        check_parameters(tolerance=tolerance, max_price=max_price)
        if sum(given is not None for given in (n_features, tolerance, max_price)) != 1:
            raise ValueError("reselect takes exactly one of n_features, tolerance and max_price.")
        if tolerance is not None:
            bits = self._found("tolerance").within(tolerance, self._space)
            return self._select(find_row(self._history, bits), bits)
        if max_price is not None:
            return self._select(self._row_within(max_price))
        if is_word(n_features, "fit"):
            return self._select(self._fit_row, self._findings.bits if self._findings else None)
        if is_integer(n_features):
            return self._select_size(int(n_features))  # type: ignore[arg-type]
        return self._select(self._front().choose(n_features, self._n_folds))

    def _row_within(self, max_price: float) -> int:
        rows, amounts = price_front(self._history, self._prices("max_price"))
        within = rows[Space(1, 0, 1, max_price=max_price).affords(amounts)]
        if not within.size:
            raise ValueError(
                f"No subset in price_front_ meets max_price={max_price!r}: the cheapest has the "
                f"price {amounts.min(initial=np.inf):g}. Fit again with that max_price."
            )
        return int(within[-1])

    def _select_size(self, n_features: int) -> Self:
        space, n_fixed = self._space, self._features.n_fixed
        low, high = space.min_weight + n_fixed, space.max_weight + n_fixed
        if not low <= n_features <= high:
            raise ValueError(f"n_features={n_features} is not among the sizes {low} to {high}.")
        size, row = n_features - n_fixed, self._front().row_of_size(n_features)
        if row >= 0 and not self._findings:
            return self._select(row)
        found = self._found(f"n_features={n_features}, which is not in front_,")
        own = found.of_size(size)
        bits = found.top(size, space) if own is None else own
        if row >= 0 and (bits is None or found.by_front):
            # The walk may have passed this size by once, on a restart, with a subset of no merit.
            poor = found.is_poor(size, self._history.rows["score"][row])
            if bits is None or not poor or find_row(self._history, bits) >= 0:
                return self._select(row)
        if bits is None:
            limit = "meets the constraints" if found.constrained else "is within max_price"
            raise ValueError(f"No known subset with n_features={n_features} {limit}.")
        return self._select(find_row(self._history, bits), bits)

    def _select(self, row: int, bits: Mask | None = None) -> Self:
        bits = self._history.subset(row) if bits is None else bits
        self.support_, self.best_index_ = self._features.columns(bits), row
        self.best_score_ = float(self._history.rows["score"][row]) if row >= 0 else np.nan
        return self

    def _found(self, wanted: str) -> Findings:
        check_is_fitted(self)
        if self._findings is None:
            raise NotAvailable(
                f"{wanted} needs a selector fitted by skl_sls 0.2 or later, and an earlier "
                "release stored this one. Fit it again."
            )
        return self._findings

    def _prices(self, wanted: str) -> Prices:
        check_is_fitted(self)
        if self._space.prices is None:
            raise NotAvailable(f"{wanted} needs a fit with feature_prices.")
        return self._space.prices

    def _front(self) -> Front:
        check_is_fitted(self)
        return Front(self._history, self._features, self._fit_row)

    def _column_names(self) -> Any:
        names: Any = getattr(self, "feature_names_in_", None)
        if names is None:
            names = np.array([f"x{column}" for column in range(len(self.support_))], dtype=object)
        return names

    def _with_names(self, figures: pd.DataFrame) -> pd.DataFrame:
        names = self._column_names()
        subsets = [tuple(names[self.get_subset(row)].tolist()) for row in figures.index]
        return figures.assign(features=pd.Series(subsets, figures.index, dtype=object))
