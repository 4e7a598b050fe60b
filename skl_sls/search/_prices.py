"""What the bits cost their user."""

from dataclasses import dataclass

import numpy as np

from .._types import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Prices:
    """Bundles of bits, each paid once if any of its bits is set. Bundles may overlap."""

    #: By bundle.
    amounts: Floats
    #: Distinct pairs of a bundle and one of its bits.
    bundles: Indices
    bits: Indices
    #: What every string pays.
    fixed: float = 0.0

    def of(self, mask: Mask) -> float:
        """Return the price of a string."""
        return self.fixed + float(self.amounts[self._counts(mask) > 0].sum())

    def changes(self, mask: Mask) -> Floats:
        """Return what each flip adds to the price, with a last entry of zero for ``NO_FLIP``."""
        inside = mask[self.bits]
        alone = self._counts(mask)[self.bundles] == inside
        signed = np.where(inside, -1, 1) * alone * self.amounts[self.bundles]
        return np.bincount(self.bits, signed, len(mask) + 1).astype(float)

    def shares(self, mask: Mask) -> Floats:
        """Return what each bit would add to ``mask``; the set ones split their bundles evenly."""
        counts = self._counts(mask)[self.bundles]
        parts = np.where(mask[self.bits], 1 / np.maximum(counts, 1), counts == 0)
        return np.bincount(self.bits, parts * self.amounts[self.bundles], len(mask)).astype(float)

    def along(self, order: Indices, n_bits: int) -> Floats:
        """Return the price of the first 1, 2, ... bits of ``order``."""
        places = np.full(n_bits, len(order))
        places[order] = np.arange(len(order))
        first = np.full(len(self.amounts), len(order))
        np.minimum.at(first, self.bundles, places[self.bits])
        return self.fixed + np.bincount(first, self.amounts, len(order) + 1)[:-1].cumsum()

    def cheapest(self, n_bits: int, weight: int) -> Mask:
        """Return a string of this weight that no other undercuts."""
        if weight <= 1 or not self.amounts.size:
            return np.isin(range(n_bits), self.shares(np.zeros(n_bits, bool)).argsort()[:weight])
        from scipy import optimize, sparse

        # The unknowns are the bits, and then whether each bundle is paid.
        unknowns = sparse.eye_array(n_bits + len(self.amounts), format="csr")
        is_bit = np.arange(unknowns.shape[0]) < n_bits
        constraints = [
            optimize.LinearConstraint(unknowns[self.bits] - unknowns[n_bits + self.bundles], ub=0),
            optimize.LinearConstraint(is_bit.astype(float), weight, weight),
        ]
        costs = np.append(np.zeros(n_bits), self.amounts / self.amounts.max(initial=1e-300))
        options = {"mip_rel_gap": 0}
        best = optimize.milp(
            costs, integrality=1, bounds=(0, 1), constraints=constraints, options=options
        )
        return best.x[:n_bits] > 0.5

    def _counts(self, mask: Mask) -> Indices:
        return np.bincount(self.bundles[mask[self.bits]], minlength=len(self.amounts))
