"""The target of some rows as a stand-in fits it, which is as the user's model would."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logit, softmax
from scipy.stats import rankdata
from sklearn.base import is_classifier

from ..._data import as_numeric, take_rows
from ..._types import Floats
from ...evaluation import Problem, Unsupported, loss_of, model_target, offsets_of
from ._sample import Sample

#: Beyond this many, classes share outputs.
_MAX_CLASSES = 100


class Target(NamedTuple):
    """A column for each output: numbers, or zeros and ones if they are ``binary``."""

    values: Floats
    binary: bool
    #: The log odds that each row starts from. A number's offset has been taken out of the values.
    offsets: Floats
    weights: Floats


def target_of(problem: Problem, sample: Sample) -> Target:
    """Return the sample's target, after any transformer of it and with its offset."""
    binary, weights, rows = is_classifier(problem.estimator), sample.weights, sample.rows
    y = take_rows(problem.y, rows)
    with suppress(Unsupported):  # A Pipeline that cannot be taken apart.
        y = model_target(problem, rows)
    values, given = _outputs(y, classes=binary), offsets_of(problem)
    offsets = np.zeros((len(rows), 1)) if given is None else given[rows].reshape(len(rows), -1)
    if binary:
        if offsets.shape[1] > 1:  # Each class stands against all the others.
            offsets = logit(softmax(offsets, axis=1).clip(1e-6, 1 - 1e-6))[:, -values.shape[1] :]
        return Target(values, binary, offsets, weights)
    loss = loss_of(problem.estimator)
    if given is not None and loss.log_link:
        # Rates that are weighted by their exposure give the means of a Poisson model.
        exposure = np.exp(offsets - offsets.max())
        values, weights = values / exposure, weights * exposure[:, 0] / exposure.mean()
    else:
        values = values - offsets
    if loss.robust:
        values = rankdata(values, axis=0) / (len(rows) + 1)
    if loss.quantile:
        values = np.hstack([values, np.abs(values - 0.5)])
    return Target(values, binary, 0 * offsets[:, :1], weights)


def _outputs(y: Any, *, classes: bool) -> Floats:
    """Return a column for each output of a target, or field of a structured one, or class."""
    y = y.toarray() if sparse.issparse(y) else np.asarray(y)
    columns = [y[name] for name in y.dtype.names] if y.dtype.names else y.reshape(len(y), -1).T
    outputs = []
    for column in columns:
        if classes or column.dtype.kind in "US":
            codes = pd.factorize(column, sort=True, use_na_sentinel=False)[0] % _MAX_CLASSES
            # Of two classes, the second says all.
            outputs.append(codes[:, None] == np.arange(codes.max() == 1, codes.max() + 1))
        else:
            outputs.append(as_numeric(column[:, None]))
    return np.hstack(outputs, dtype=float)
