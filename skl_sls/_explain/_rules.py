"""Test the selector's rules on the given rows: for its subset, and for the suggested changes."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from .._data import FeatureMap
from .._types import Mask
from ..constraints import Rulebook, constraint_list, rule_name
from ..evaluation import Problem
from ._descriptions import Describer
from ._evidence import CLEAR, Figures
from ._overlap import Overlap

#: So many changes are tested, and so many of them against a rule that takes a fit.
_MAX_CHANGES, _MAX_FITS = 200, 5


class RuleCheck:
    """The selector's constraints, numbered from 1. Without ``fits``, signs stay untested."""

    def __init__(
        self,
        constraints: Any,
        problem: Problem,
        features: FeatureMap,
        bits: Mask,
        names: Any,
        *,
        fits: bool,
    ) -> None:
        self._given, self._bits, self._fits = constraint_list(constraints), bits, fits
        self._rules = dict(enumerate(Rulebook(constraints, problem, features).exact, 1))
        self._cheap = [number for number, rule in self._rules.items() if not rule.costly]
        self._costly = [number for number, rule in self._rules.items() if rule.costly]
        self._describer = Describer(problem, features, bits, names)
        self._raised: set[int] = set()

    def table(self, overlap: Overlap) -> pd.DataFrame | None:
        """Return `Explanation.rules`."""
        if not self._given:
            return None
        rows = []
        for number, constraint in enumerate(self._given, 1):
            holds = self._holds(number, self._bits)
            description, finding = self._describer(constraint, overlap, holds)
            rows.append((rule_name(constraint), description, holds, finding))
        index = pd.RangeIndex(1, len(rows) + 1, name="number")
        table = pd.DataFrame(rows, index, ["rule", "description", "holds", "finding"], dtype=object)
        return table.astype({"holds": "boolean"})

    def allows(self, out: int, other: int) -> bool:
        """Tell whether a swap obeys all the rules that take no fit."""
        return self._broken(self._cheap, self._swapped(out, other)) == ()

    def breaks(self, found: Figures, *, limited: bool) -> Any:
        """Return by feature the rules that its change would break; None without rules."""
        if not self._given:
            return None
        result = np.full(len(self._bits), None)
        n_fits = 0
        for place, (bit, mask, is_scored) in enumerate(self._changes(found)):
            if limited and place == _MAX_CHANGES:
                break
            broken = self._broken(self._cheap, mask)
            if broken == () and self._costly:
                broken = None
                # A subset without a score may be one that fails, and then no sign would be wrong.
                if is_scored and (n_fits < _MAX_FITS or not limited):
                    broken = self._broken(self._costly, mask)
                    n_fits += len(self._costly)
            result[bit] = broken
        return result

    def _changes(self, found: Figures) -> Iterator[tuple[int, Mask, bool]]:
        """Yield each feature, its changed subset and whether that has a score; likeliest first."""
        bits, partner = self._bits, found.substitute
        swaps = bits & (partner >= 0) & ~bits[partner]
        helps = found.gain > CLEAR * found.error
        is_named = np.isin(range(len(bits)), partner[swaps])
        kinds = np.select([helps, bits & (partner >= 0), is_named], [0, 1, 2], 3)
        losses = np.where(swaps, found.swap_loss, np.where(bits, found.loss, -found.gain))
        for bit in np.lexsort((losses, kinds)).tolist():
            mask = self._swapped(bit, partner[bit] if swaps[bit] else None)
            if mask.any():
                yield bit, mask, bool(np.isfinite(losses[bit]))

    def _swapped(self, flipped: int, added: int | None) -> Mask:
        mask = self._bits.copy()
        mask[flipped] ^= True
        if added is not None:
            mask[added] = True
        return mask

    def _broken(self, numbers: list[int], mask: Mask) -> tuple[int, ...] | None:
        """Return the rules that are broken, or None if none is known to be and one is untested."""
        answers = {number: self._holds(number, mask) for number in numbers}
        broken = tuple(number for number, holds in answers.items() if holds is False)
        if not (mask & ~self._bits).any():
            # Dropping a feature is not to blame for a rule that is broken already.
            broken = tuple(number for number in broken if self._holds(number, self._bits))
        return None if not broken and None in answers.values() else broken

    def _holds(self, number: int, mask: Mask) -> bool | None:
        rule = self._rules[number]
        if rule.costly and not self._fits:
            return None
        try:
            return rule(mask)
        except KeyboardInterrupt:
            self._fits = False  # The other tests are quick.
            warnings.warn("Interrupted; some rules were not tested.", stacklevel=2)
            return None
        except Exception as error:
            # A user's function may not expect a subset that the search would never have tried.
            if number not in self._raised:
                self._raised.add(number)
                text = f"Some subsets were not tested against {rule.name}, which raised {error!r}."
                warnings.warn(text, stacklevel=2)
            return None
