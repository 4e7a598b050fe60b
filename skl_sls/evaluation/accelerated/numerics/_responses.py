"""From a linear model's decision values to what its methods return."""

import numpy as np
from scipy.special import expit, softmax

from ...._kernel import kernel
from ...._types import Floats, Indices, Mask
from ..._family import Prediction, Response


def classify(
    values: Floats, offsets: Floats, error: Floats, response: Response, spare: int = 0
) -> Prediction:
    """Respond as a classifier whose decision values are ``values + offsets``, give or take.

    ``values`` is by flip, class and row, with one class for two, and ``offsets`` by flip and class.
    A flip's labels are unsure if its ``error`` could change more than ``spare`` of them.
    """
    if response == "predict":
        return Prediction(*_labels(values, offsets, error, spare))
    values += offsets[:, :, None]
    if values.shape[1] > 1:
        if response == "predict_proba":
            values = softmax(values, axis=1)
        values = values.transpose(0, 2, 1)
    elif response == "predict_proba":
        positive = expit(values[:, 0])
        values = np.stack([1 - positive, positive], axis=2)
    else:
        values = values[:, 0]
    return Prediction(values, ~np.isfinite(error))


def leads(values: Floats) -> Floats:
    """Return by how much each row's class wins, from decision values by class and row."""
    return np.abs(values[0]) if len(values) == 1 else np.diff(np.sort(values, 0)[-2:], 1, 0)[0]


@kernel
def _labels(values: Floats, offsets: Floats, error: Floats, spare: int) -> tuple[Indices, Mask]:
    """Return the winning classes, and for each flip whether too many wins are within its error."""
    n_flips, n_values, n_rows = values.shape
    labels = np.empty((n_flips, n_rows), dtype=np.intp)
    unsure = np.empty(n_flips, dtype=np.bool_)
    best = np.empty(n_rows)
    for f in range(n_flips):
        winners, limit = labels[f], error[f]
        # Comes to one for each row if every row has a clear winner. Each close call moves it away.
        count = 0
        if n_values == 1:
            offset, row = offsets[f, 0], values[f, 0]
            for i in range(n_rows):
                winners[i] = row[i] + offset > 0
                count += abs(row[i] + offset) > limit
        else:
            for i in range(n_rows):
                best[i], winners[i] = -np.inf, 0
            for c in range(n_values):
                offset, row = offsets[f, c], values[f, c]
                for i in range(n_rows):
                    value, leader = row[i] + offset, best[i]
                    best[i] = value if value > leader else leader
            for c in range(n_values):
                offset, row = offsets[f, c], values[f, c]
                for i in range(n_rows):
                    behind = best[i] - (row[i] + offset)
                    winners[i] = max(winners[i], c if behind == 0 else 0)
                    count += behind <= limit
        unsure[f] = abs(count - n_rows) > spare
    return labels, unsure
