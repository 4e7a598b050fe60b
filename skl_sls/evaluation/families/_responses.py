"""From a linear model's decision values to what its methods return."""

import numpy as np
from scipy.special import expit, softmax

from ...search._objective import Floats, Indices
from .._family import Prediction, Response
from .._kernel import kernel


def classify(values: Floats, offsets: Floats, error: Floats, response: Response) -> Prediction:
    """Respond as a classifier whose decision values are ``values + offsets``, give or take.

    ``values`` is by flip, class and row, with one class for two, and ``offsets`` by flip and class.
    A flip's labels are unsure if its ``error`` could change one.
    """
    if response == "predict":
        labels, margins = _labels(values, offsets)
        return Prediction(labels, ~(margins > error))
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


@kernel
def _labels(values: Floats, offsets: Floats) -> tuple[Indices, Floats]:
    """Return the winning classes, and for each flip the narrowest win."""
    n_flips, n_values, n_rows = values.shape
    labels = np.zeros((n_flips, n_rows), dtype=np.intp)
    margins = np.zeros(n_flips)
    best, second = np.zeros(n_rows), np.zeros(n_rows)
    binary = n_values == 1
    for f in range(n_flips):
        for i in range(n_rows):
            best[i], second[i] = 0.0 if binary else -np.inf, -np.inf
        winners = labels[f]
        for c in range(n_values):
            offset, row = offsets[f, c], values[f, c]
            for i in range(n_rows):
                value, leader, runner = row[i] + offset, best[i], second[i]
                winners[i] += (value > leader) * (c + binary - winners[i])
                beaten = leader if value > leader else value
                second[i] = beaten if beaten > runner else runner
                best[i] = value if value > leader else leader
        margin = np.inf
        for i in range(n_rows):
            if best[i] - second[i] < margin:
                margin = best[i] - second[i]
        margins[f] = margin
    return labels, margins
