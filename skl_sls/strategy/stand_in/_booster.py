"""A small boosted model that ranks columns by their gain on held-out rows, and scores subsets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import logit, ndtri

from ..._types import Floats, Fold, Indices, Mask, Singles
from ...search import Prices, Space, lead, mask_of
from ._bins import Codes, by_effect
from ._boosting import BINS, Bytes, Rows, Trees, boost
from ._numbers import standardised
from ._protocol import Ranking, Scorer, columns_of, discounts
from ._ridge import Ridge
from ._sample import Sample
from ._target import Target

#: Among many columns, those that matter only together show through splits by chance. That takes
#: deep and even splits, and no least gain.
_SCREENING = Trees(n_trees=24, rate=0.25, depth=5, luck=0, balance=0.4, max_columns=64, even=True)
#: Each tree lacks some columns, so that one can show its worth without its stronger relatives.
_TESTING = Trees(n_trees=60, rate=0.2, max_columns=24, even=True)
_RANKING = Trees(n_trees=20, rate=0.3, depth=5, luck=2)
_SCORING = Trees(n_trees=12, rate=0.45, luck=0)
_PROBING = Trees(n_trees=6, rate=0.3, luck=2)
#: The settings are for about this many rows. Fewer are noisy and cheap, so they are divided in
#: several ways and screened in smaller steps. More get more trees, which can show weaker columns.
_USUAL_ROWS = 2500
#: The share of the columns that a round of elimination keeps.
_KEPT = 0.5
#: So few columns need no screening, and so few no elimination.
_FEW, _LAST = 16, 3
#: How much of a column's merit carries over to the next round, which evens out the noise.
_MEMORY = 0.3
#: The false discovery rate of the test for support. A useless column gains less than nothing on
#: held-out rows, so the true rate is a fraction of this.
_DISCOVERY_RATE = 0.25
#: From this many standard errors, the support is beyond doubt.
_CERTAIN = 2.5


@dataclass(frozen=True)
class Booster:
    """A `StandIn` for boosters, forests and any other model that is not linear."""

    #: A row of bins for each column. That of a category is made from its levels, in each fold.
    table: Bytes
    levels: dict[int, Codes]
    #: For each column, the bit that decides it, or -1 if it is always included.
    bits: Indices
    #: All bits, in the order for those that nothing else tells apart.
    order: Indices
    target: Target
    sample: Sample
    seed: int
    #: Whether the user's model averages over its columns, as naive Bayes and neighbours do. It then
    #: gains from columns too faint for few rows to show, of which those that do show are a sign.
    averages: bool = False

    def rank(self, prices: Prices | None) -> Ranking:
        """Screen the bits, test the rest on held-out rows, and drop the weakest in turn."""
        n_bits, n_rows = len(self.order), len(self.sample.rows)
        factors = discounts(prices, np.ones(n_bits, dtype=bool))
        gains_of = partial(self._gains, factors=factors, rng=np.random.default_rng(self.seed))
        order, size, evidence = self._screen(gains_of)

        testing = _TESTING._replace(max_columns=max(_TESTING.max_columns or 0, size // 2))
        gains = gains_of(head := order[:size], testing)
        support = _t_statistic(gains[1:, head])
        # Benjamini and Hochberg's step-up rule.
        bars = -ndtri(_DISCOVERY_RATE * np.arange(1, size + 1) / n_bits)
        n_likely = int(np.flatnonzero(np.append(True, np.sort(support)[::-1] > bars))[-1])
        n_certain = min(int(np.count_nonzero(support > _CERTAIN)), n_likely)
        # Training gain favours columns with many values, so it has no say in who is in doubt.
        is_likely = (-support).argsort(kind="stable").argsort() < n_likely
        held_out = gains[1:, head].sum(axis=0) + np.where(is_likely, 0, evidence[head])
        order[:size] = head[np.lexsort((-held_out, ~is_likely))]

        order[:n_likely] = _eliminate(order[:n_likely], gains, gains_of, factors)
        # With more columns than rows a few fit the rows, and others that help cannot show it.
        spare, counts = np.sqrt(max(n_bits / n_rows, 1)), np.maximum([n_likely, n_certain], 1)
        if self.averages and spare < (more := np.sqrt(_USUAL_ROWS / n_rows)):
            n_faint = n_likely - np.count_nonzero(support > 2 * _CERTAIN)
            counts[0] += n_faint * (more / spare - 1)
        return Ranking(order, np.round(counts * spare).astype(int).tolist())

    def rank_again(self, ranking: Ranking, prices: Prices | None, space: Space) -> Ranking:
        """Return ``ranking``: its test gives each bit trees that lack its stronger relatives."""
        return ranking

    def scorer(self, pool: Indices) -> Scorer:
        """Return a scorer for the subsets of ``pool``."""
        columns, rng = self._columns(pool), np.random.default_rng(self.seed)
        folds = [self._rows(columns, fold, rng) for fold in self.sample.folds(4)]
        trees = self._scaled(_SCORING), self._scaled(_PROBING)
        return _Scorer(folds, self.bits[columns], *trees, self.seed)

    def backward(self, pool: Indices) -> Indices:
        """Return ``pool`` as a ridge fit to the bins would drop its bits."""
        columns, everything = self._columns(pool), np.arange(len(self.sample.rows))
        rows = self._rows(columns, (everything, everything[:0]), np.random.default_rng(self.seed))
        X, y = (standardised(a.T, self.target.weights, rooted=True) for a in (rows.table, rows.y))
        return Ridge(X, y, self.bits[columns], self.order, np.ones(len(self.order))).backward(pool)

    def _screen(self, gains_of: Callable[[Indices, Trees], Floats]) -> tuple[Indices, int, Floats]:
        """Return all bits in order, how many are left of them, and their gains on held-out rows.

        Columns that matter only together show more clearly as the noise around them thins out. On
        few rows that is done in small steps, by trees that hardly learn from each other.
        """
        n_bits, scale = len(self.order), min(len(self.sample.rows) / _USUAL_ROWS, 1)
        order = lead(self.order, self.order[np.isin(self.order, self.bits)])
        size = int(np.count_nonzero(np.unique(self.bits) >= 0))
        trees = _SCREENING._replace(rate=_SCREENING.rate * scale)
        merits, evidence = np.zeros(n_bits), np.zeros((1, n_bits))
        while size > _FEW:
            gains = gains_of(head := order[:size], trees)
            merits, evidence = gains.sum(axis=0) + _MEMORY * merits, evidence + gains[1:]
            safe = _t_statistic(evidence[:, head]) > _CERTAIN * (1 - np.sqrt(scale))
            # Nothing speaks against a flag that columns of noise have kept out of every tree.
            unused = merits[head] == 0
            order[:size] = head[np.lexsort((-merits[head], ~unused, ~safe))]
            enough = min(size, max(safe.sum() + min(unused.sum(), safe.sum()), _FEW))
            if (size := int(size * _KEPT ** np.sqrt(scale))) <= enough:
                return order, int(enough), evidence.sum(axis=0)
        return order, size, merits

    def _gains(
        self, bits: Indices, trees: Trees, factors: Floats, rng: np.random.Generator
    ) -> Floats:
        """Return by bit, times its factor, the gain on the training rows and in each other part."""
        parts, columns, trees = self.sample.parts, self._columns(bits), self._scaled(trees)
        gains = np.zeros((parts.max() + 2, len(self.order) + 1))
        repeats = min(max(round(np.sqrt(_USUAL_ROWS / len(parts))), 1), 3)
        for _ in range(repeats if len(bits) else 0):
            for fold in self.sample.folds(3, int(rng.integers(len(gains)))):
                columns = rng.permutation(columns)  # Or a column would always meet the same rivals.
                rows, owners = self._rows(columns, fold, rng), self.bits[columns]
                found, _ = boost(rows, trees, rng, np.append(factors, 1)[owners])
                found[0] /= 2  # Each row trains twice.
                np.add.at(gains[: len(found)].T, owners, found.T)
        return gains[:, :-1] * factors

    @cached_property
    def _cuts(self) -> Indices:
        counts = [
            np.count_nonzero(np.bincount(self.levels.get(i, row)))
            for i, row in enumerate(self.table)
        ]
        return np.clip(np.array(counts, np.intp) - 1, 1, BINS - 1)

    def _columns(self, bits: Indices) -> Indices:
        return columns_of(mask_of(bits, len(self.order)), self.bits)

    def _scaled(self, trees: Trees) -> Trees:
        n_rows, n_outputs = self.target.values.shape
        more = (max(n_rows / _USUAL_ROWS, 1) * n_outputs) ** 0.25
        return trees._replace(n_trees=round(trees.n_trees * more))

    def _rows(self, columns: Indices, fold: Fold, rng: np.random.Generator) -> Rows:
        rows, target, train = np.concatenate(fold), self.target, slice(len(fold[0]))
        y, weights = np.ascontiguousarray(target.values[rows].T, np.float32), target.weights[rows]
        parts, is_test = self.sample.parts[rows], np.arange(len(rows)) >= train.stop
        means = (y[:, train] @ weights[train] / weights[train].sum())[:, None]
        offsets = target.offsets[rows].T
        start = logit(means.clip(1e-6, 1 - 1e-6)) if target.binary else means
        start = start + offsets - offsets[:, train].mean(axis=1, keepdims=True)
        table = self.table[columns].take(rows, axis=1)
        if categories := np.flatnonzero(np.isin(columns, list(self.levels))).tolist():
            mixed, half = rng.standard_normal(len(y)) @ (y - means), np.where(is_test, 2, parts % 2)
            for place in categories:
                table[place] = by_effect(self.levels[columns[place]][rows], mixed, weights, half)
        held_out = np.where(is_test, parts + 1, 0).astype(np.uint8)
        start = start.astype(np.float32, order="C")
        return Rows(
            table,
            y,
            start,
            weights.astype(np.float32),
            held_out,
            target.binary,
            self._cuts[columns],
        )


def _eliminate(
    bits: Indices, gains: Floats, gains_of: Callable[..., Floats], factors: Floats
) -> Indices:
    """Return bits that are known to help, best first. ``gains`` are those of their test.

    Training gain counts too, being less noisy. Near copies share their gain and would all go in
    one round, so a split goes to a later bit only if it is better there in proportion to its place.
    """
    merits, size = gains.sum(axis=0), len(bits)
    bits = bits[np.argsort(-merits[bits], kind="stable")]
    while size > _LAST:
        head, favour = bits[:size], np.ones(len(merits))
        favour[head] = 1 / (_LAST + np.arange(size))
        gains = gains_of(head, _RANKING, factors=factors * favour) / favour
        merits = gains[0] / 2 + gains[1:].sum(axis=0) + _MEMORY * merits
        bits[:size], size = head[np.argsort(-merits[head], kind="stable")], int(_KEPT * size)
    return bits


@dataclass(frozen=True)
class _Scorer:
    """A `Scorer` by the loss on held-out rows. Training loss would favour continuous columns."""

    folds: list[Rows]
    #: For each of the folds' columns.
    bits: Indices
    scoring: Trees
    probing: Trees
    seed: int

    def __call__(self, mask: Mask) -> float:
        total = 0.0
        for rows in self.folds:
            test = slice(-np.count_nonzero(rows.parts), None)
            y, raw = rows.y[:, test], self._fit(rows, mask)[:, test]
            losses = np.log1p(np.exp(raw.clip(max=80))) - y * raw if rows.binary else (y - raw) ** 2
            total -= float((losses * rows.weights[test]).sum(dtype=float))
        return total

    def promise(self, mask: Mask) -> Floats:
        """Return each bit's gain in a few more trees, which may use all the columns."""
        gains, rng = np.zeros(len(mask) + 1), np.random.default_rng(self.seed)
        # The subset's own columns give way, so that the others get their turn.
        factors = np.where(np.append(mask, True)[self.bits], 0.5, 1)
        for rows in self.folds[-2:]:
            found, _ = boost(rows._replace(start=self._fit(rows, mask)), self.probing, rng, factors)
            np.add.at(gains, self.bits, found[1:].sum(axis=0) + found[0] / len(self.folds))
        return gains[:-1]

    def _fit(self, rows: Rows, mask: Mask) -> Singles:
        columns = columns_of(mask, self.bits)
        if not columns.size:
            return rows.start
        # All subsets get the same draws.
        return boost(rows.only(columns), self.scoring, np.random.default_rng(self.seed))[1]


def _t_statistic(by_part: Floats) -> Floats:
    """Return how many standard errors each column's sum is above zero."""
    errors = by_part.std(axis=0) * len(by_part) / np.sqrt(max(len(by_part) - 1, 1))
    return by_part.sum(axis=0) / (errors + np.finfo(np.float32).tiny)
