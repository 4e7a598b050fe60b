"""The rows that the page shows of the tables for a validator."""

from typing import Any

import numpy as np
import pandas as pd

from .._text import capital, number_style
from ..evaluation import TRAIN_SCORE
from ._coefficients import INTERCEPT
from ._wording import as_read, rules_note, vif_text, writer

_MAX_CORRELATIONS, _MAX_INPUTS, _MAX_OUTPUTS, _MAX_FOLDS = 20, 60, 4, 10
#: A longer list of coefficients is set in two halves.
_SHORT = 8


def validation(explanation: Any) -> dict[str, Any]:
    """Return the template's values. A part that does not apply is None."""
    rules, correlations = explanation.rules, explanation.correlations
    return {
        "rules": None if rules is None else _rules(rules),
        "overlap": None if correlations is None else _overlap(correlations),
        "linear": _coefficients(explanation.coefficients),
        "scores": None if explanation.metrics is None else _scores(explanation),
    }


def _rules(rules: pd.DataFrame) -> dict[str, Any]:
    holds = rules["holds"]
    return {
        "rows": list(rules.itertuples()),
        "note": rules_note(rules),
        "all_hold": bool(holds.fillna(False).all()),
        "any_broken": not holds.fillna(True).all(),
    }


def _overlap(table: pd.DataFrame) -> dict[str, Any]:
    shown = table.sort_values("correlation", key=np.abs, ascending=False, kind="stable")
    shown = shown.head(_MAX_CORRELATIONS)
    shown = shown.assign(
        correlation=shown["correlation"].map(writer(".2f")),
        vif=shown["vif"].map(vif_text) if "vif" in shown else "",
    )
    return {
        "rows": list(shown.itertuples()),
        "n_more": len(table) - len(shown),
        "top_vif": vif_text(table["vif"].max()) if "vif" in table else None,
    }


def _coefficients(table: pd.DataFrame | None) -> dict[str, Any] | None:
    if table is None:
        return None
    values = table.drop(columns="column")
    n_outputs, values = values.shape[1], values.iloc[:, :_MAX_OUTPUTS]
    sizes = np.where(values.index == INTERCEPT, np.inf, values.abs().max(axis=1))
    shown = values.iloc[np.sort(np.argsort(-sizes, kind="stable")[:_MAX_INPUTS])]
    rows = [(name, [_coefficient(one) for one in row]) for name, *row in shown.itertuples()]
    half = (len(rows) + 1) // 2
    return {
        "headings": [name.removeprefix("coefficient ") for name in values.columns],
        "halves": [rows[:half], rows[half:]] if n_outputs == 1 and len(rows) > _SHORT else [rows],
        "n_outputs": n_outputs,
        "has_categories": any(
            str(name).startswith(f"{column} = ") for name, column in table["column"].items()
        ),
        "n_more": len(values) - len(shown),
    }


def _coefficient(value: float) -> str:
    # Unscaled columns give coefficients of very different sizes, so each has its own format.
    style = number_style(value) if not 0.01 <= abs(value) < 10 else ".3f"
    return ("+" if value > 0 else "") + writer(style)(value) if value else "0"


def _scores(explanation: Any) -> dict[str, Any]:
    metrics, folds = explanation.metrics, explanation.fold_scores
    words = explanation._overview["metric_words"]
    columns = [name for name in metrics if metrics[name].notna().any()]

    def row(label: str, metric: str, scores: Any, typical: float) -> tuple[str, list[str]]:
        write = writer(number_style(typical), as_read(metric)[1])
        return label, [write(scores[name]) for name in columns]

    by_metric = []
    for name, scores in metrics.iterrows():
        metric = words.get(name, explanation.metric)
        label, sign = as_read(metric)
        label += " on the training rows" if name == TRAIN_SCORE else ""
        label += " (lower is better)" if sign < 0 else ""
        by_metric.append(row(capital(label), metric, scores, scores["selected"]))
    by_fold = []
    if folds is not None and len(folds) > 1:
        named = {f"Part {fold + 1}": scores for fold, scores in folds.head(_MAX_FOLDS).iterrows()}
        if len(folds) > _MAX_FOLDS:
            named = {"Worst part": folds.min(), "Median": folds.median(), "Best part": folds.max()}
        named["Average"] = folds.mean()
        by_fold = [
            row(label, explanation.metric, scores, explanation.score)
            for label, scores in named.items()
        ]
    if by_fold and len(by_metric) == 1:
        by_metric = []  # The average says the same.
    return {"by_fold": by_fold, "by_metric": by_metric, "has_all": len(columns) > 1}
