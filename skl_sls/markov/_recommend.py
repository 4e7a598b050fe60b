"""Choose Pn, Pr and the Greedy flag for a landscape that nobody knows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..cost._models import Cost
from ._checks import check_init, check_integer, check_neighborhood
from ._family import cold_family, warm_family
from ._landscapes import MAX_BITS, Landscape
from ._logs import log_cost_table


@dataclass(frozen=True)
class Recommendation:
    """The settings that :func:`recommend` chose."""

    noise_prob: float
    restart_prob: float
    greedy: str

    @property
    def params(self) -> dict[str, Any]:
        """The settings, ready for ``set_params`` or ``maximize``."""
        return {
            "noise_prob": self.noise_prob,
            "restart_prob": self.restart_prob,
            "greedy": self.greedy,
        }


def recommend(
    cost: Cost,
    n_features: int,
    *,
    neighborhood: str | int = "full",
    init: str | float = "uniform",
    landscapes: Iterable[Landscape] | None = None,
) -> Recommendation:
    """Choose the settings with the lowest expected cost over a family of landscapes."""
    check_integer("n_features", n_features, 1, MAX_BITS)
    sample_size = check_neighborhood(neighborhood, n_features)
    log_costs = log_cost_table(cost, n_features)
    if isinstance(init, str) and init == "auto":
        family = warm_family(log_costs)
    else:
        family = cold_family(log_costs, check_init(init, "'uniform', 'auto'"))
    grid = np.meshgrid([0.05, 0.1, 0.2, 0.3, 0.4, 0.6], [0.003, 0.01, 0.03, 0.1], [True, False])
    noise, restart, soft = (a.ravel() for a in grid)
    best = family.chain(sample_size).log_hitting_time(noise, restart, soft).mean(axis=0).argmin()
    flag = "soft" if soft[best] else "strict"
    return Recommendation(float(noise[best]), float(restart[best] / family.stride), flag)
