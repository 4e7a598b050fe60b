"""A small boosted model that ranks columns by their gain on held-out rows, and scores subsets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtri

from ..._types import Floats, Fold, Indices, Mask, Singles
from ...search import Prices, lead, mask_of
from ._bins import Codes, by_effect
from ._boosting import Bytes, boost
from ._protocol import Ranking, discounts
from ._sample import Sample


class Setting(NamedTuple):
    """How much boosting a job gets."""

    n_folds: int
    n_trees: int
    rate: float
    #: A split must gain this many times what a random one would. Splits on noise are charged to
    #: the columns that they use, and would hide the weaker ones.
    luck: float = 6


_RANKING, _SCORING = Setting(3, 20, 0.3), Setting(2, 12, 0.45)
_DEPTH = 4
#: A leaf is shrunk as if it had this many more rows, and holds at least half as many.
_PRIOR_ROWS = 20
#: The settings are for about this many rows. Fewer are divided in several ways, since one division
#: is noisy and cheap. More get more trees, since they can show weaker columns.
_USUAL_ROWS = 2500
#: The false discovery rate of the test for support. A useless column gains less than nothing on
#: held-out rows, so the true rate is a fraction of this.
_DISCOVERY_RATE = 0.2
#: The supported columns are put in order by rounds that keep this share of them.
_KEPT = 0.6
_MIX, _MEM = 1, 0.3


class Target(NamedTuple):
    """The outputs as rows of numbers, or of zeros and ones if they are ``binary``."""

    values: Singles
    binary: bool
    #: What each row's prediction starts from.
    offsets: Floats
    weights: Floats


@dataclass(frozen=True)
class Booster:
    """A `StandIn` for boosters, forests and any other model that is not linear."""

    codes: list[Codes]
    #: For each of ``codes``, the bit that decides it, or -1 if it is always included.
    bits: Indices
    #: All bits, in the order for those that nothing else tells apart.
    order: Indices
    target: Target
    sample: Sample
    seed: int

    def rank(self, prices: Prices | None) -> Ranking:
        """Drop the bits that held-out rows do not speak for, and then the weakest in turn.

        Columns that matter only together show more clearly once the noise has thinned out.
        """
        rng, n_bits = np.random.default_rng(self.seed), len(self.order)
        factors = discounts(prices, np.ones(n_bits, dtype=bool))
        order = lead(self.order, self.order[np.isin(self.order, self.bits)])
        head = order[: np.count_nonzero(np.unique(self.bits) >= 0)]
        # Among all the columns, only splits by chance can uncover those that matter together.
        evidence = self._gains(head, _RANKING._replace(luck=0), factors, rng)[1:]
        head = head[_t_statistic(evidence[:, head]) > 0]
        gains = self._gains(head, _RANKING, factors, rng)
        sure, merits = _t_statistic(evidence + gains[1:]), factors * gains.sum(axis=0)
        order = order[np.argsort(-sure[order], kind="stable")]
        # Benjamini and Hochberg's step-up rule.
        bars = -ndtri(_DISCOVERY_RATE * np.arange(1, n_bits + 1) / n_bits)
        size = n_supported = int(np.flatnonzero(np.append(True, sure[order] > bars))[-1])
        while size > 1:
            order[:size] = order[np.argsort(-merits[order[:size]], kind="stable")]
            if (size := int(_KEPT * size)) > 1:
                gains = self._gains(order[:size], _RANKING, factors, rng)
                merits = factors * (gains[1:].sum(axis=0) + _MIX * gains[0]) + _MEM * merits
        return Ranking(order, n_supported)

    def scorer(self, pool: Indices) -> Callable[[Mask], float]:
        """Return a function that gives a subset's loss on held-out rows, negated."""
        views, rng = self._views(pool), np.random.default_rng(self.seed)
        folds = [self._fold(views, fold, rng) for fold in self.sample.folds(_SCORING.n_folds)]
        mixes = self._mixes(_SCORING, rng)
        return partial(_score, folds, self.bits[views], mixes)

    def _gains(
        self, bits: Indices, setting: Setting, factors: Floats, rng: np.random.Generator
    ) -> Floats:
        """Return by bit the gain on the training rows, and then in each part of the others."""
        parts, views = self.sample.parts, self._views(bits)
        gains, owners = np.zeros((parts.max() + 2, len(self.order) + 1)), self.bits[views]
        repeats = min(max(round(np.sqrt(_USUAL_ROWS / len(parts))), 1), 4)
        for _ in range(repeats if len(bits) else 0):
            for fold in self.sample.folds(setting.n_folds, rng.integers(len(gains))):
                data, mixes = self._fold(views, fold, rng), self._mixes(setting, rng)
                found, _ = data.fit(setting, mixes, np.append(factors, 1)[owners])
                found[0] /= setting.n_folds - 1  # Each row trains this often.
                np.add.at(gains[: len(found)].T, owners, found.T)
        return gains[:, :-1]

    def _views(self, bits: Indices) -> Indices:
        return np.flatnonzero(np.append(mask_of(bits, len(self.order)), True)[self.bits])

    def _mixes(self, setting: Setting, rng: np.random.Generator) -> Singles:
        n_outputs, n_rows = self.target.values.shape
        n_trees = setting.n_trees * (max(n_rows / _USUAL_ROWS, 1) * n_outputs) ** 0.25
        return rng.standard_normal((round(n_trees), n_outputs), dtype=np.float32)

    def _fold(self, views: Indices, fold: Fold, rng: np.random.Generator) -> "_Fold":
        (train, _), rows, target = fold, np.concatenate(fold), self.target
        y, weights = target.values.take(rows, axis=1), target.weights[rows]
        parts, is_test = self.sample.parts[rows], np.arange(len(rows)) >= len(train)
        means = np.average(y[:, : len(train)], axis=1, weights=weights[: len(train)])[:, None]
        offsets = target.offsets[..., rows]
        start = logit(means.clip(1e-6, 1 - 1e-6)) if target.binary else means
        start = start + offsets - offsets[..., : len(train)].mean(axis=-1, keepdims=True)
        mixed, half = rng.standard_normal(len(y)) @ (y - means), np.where(is_test, 2, parts % 2)
        table = np.empty((len(views), len(rows)), np.uint8)
        for place, view in enumerate(views.tolist()):
            codes = self.codes[view].take(rows)
            is_category = codes.dtype != np.uint8
            table[place] = (
                by_effect(codes, mixed, weights, half, _PRIOR_ROWS / 2) if is_category else codes
            )
        numbers = (values.astype(np.float32, order="C") for values in (y, start, weights))
        return _Fold(table, *numbers, (is_test * (parts + 1)).astype(np.uint8), target.binary)


class _Fold(NamedTuple):
    """Training rows and then held-out rows, as `boost` takes them."""

    table: Bytes
    y: Singles
    start: Singles
    weights: Singles
    parts: Bytes
    binary: bool

    def fit(
        self, setting: Setting, mixes: Singles, factors: Floats | None = None
    ) -> tuple[Floats, Singles]:
        """Return the predictions, and before them the gains if there are ``factors`` on those."""
        raw, n_train = self.start.copy(), len(self.parts) - np.count_nonzero(self.parts)
        rows = min(_PRIOR_ROWS, n_train / 5)
        gains = boost(
            self.table,
            np.ones(len(self.table)) if factors is None else factors,
            self.y,
            raw,
            self.weights,
            self.parts,
            binary=self.binary,
            mixes=mixes,
            depth=_DEPTH,
            rate=setting.rate,
            ridge=rows / 4 if self.binary else rows,  # A logistic hessian is a quarter at most.
            least=rows / 2,
            luck=setting.luck,
            credit=factors is not None,
        )
        return gains, raw


def _score(folds: list[_Fold], bits: Indices, mixes: Singles, mask: Mask) -> float:
    views, total = np.flatnonzero(np.append(mask, True)[bits]), 0.0
    for fold in folds:
        raw = fold.start
        if views.size:
            _, raw = fold._replace(table=fold.table[views]).fit(_SCORING, mixes)
        test = slice(-np.count_nonzero(fold.parts), None)
        y, raw = fold.y[:, test], raw[:, test]
        losses = np.log1p(np.exp(raw.clip(max=80))) - y * raw if fold.binary else (y - raw) ** 2
        total -= float((losses * fold.weights[test]).sum(dtype=float))
    return total


def _t_statistic(by_part: Floats) -> Floats:
    """Return how many standard errors each column's sum is above zero."""
    errors = by_part.std(axis=0) * len(by_part) / np.sqrt(max(len(by_part) - 1, 1))
    return by_part.sum(axis=0) / (errors + np.finfo(np.float32).tiny)
