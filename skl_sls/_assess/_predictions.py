"""What each outer fold's model predicts for its test rows."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import FitFailedWarning

from .._types import Indices, Mask
from ..evaluation import GenericEvaluator, Problem, Request


def out_of_fold(problem: Problem, supports: Mask, options: dict[str, Any]) -> pd.DataFrame:
    """Return the predictions by row. A fold that fails has NaN."""
    requests = [Request(mask, fold, outputs=True) for fold, mask in enumerate(supports)]
    with GenericEvaluator(problem, **options) as evaluator:
        results = list(evaluator.score_each(requests))
    for reason in dict.fromkeys(one.failure.reason for one in results if one.failure):
        warnings.warn(f"Some predictions are NaN: {reason}", FitFailedWarning, stacklevel=3)
    frames = [
        _frame(fold, test, result.outputs or {})
        for fold, (result, (_, test)) in enumerate(zip(results, problem.folds, strict=True))
    ]
    # A model gives no probability to a class that it never saw.
    classes = dict.fromkeys(name for one in frames for name in one.columns if "proba_" in name)
    frames = [
        frame.assign(**{name: 0.0 for name in classes if result.outputs and name not in frame})
        for frame, result in zip(frames, results, strict=True)
    ]
    return pd.concat(frames).sort_index(kind="stable")


def _frame(fold: int, rows: Indices, outputs: dict[str, Any]) -> pd.DataFrame:
    columns: dict[str, Any] = {"fold": fold}
    confidence = (
        {"predict_proba": "proba"}
        if "predict_proba" in outputs
        else {"decision_function": "decision"}
    )
    for method, name in {"predict": "prediction", **confidence}.items():
        if method not in outputs:
            continue
        values = np.reshape(outputs[method], (len(rows), -1))
        labels = outputs.get("classes_", ())
        if method == "predict" or len(labels) != values.shape[1]:
            labels = range(values.shape[1])
        names = [f"{name}_{label}" for label in labels]
        single = len(names) == 1 and method != "predict_proba"
        columns |= dict(zip([name] if single else names, values.T, strict=True))
    return pd.DataFrame(columns, pd.Index(rows, name="row"))
