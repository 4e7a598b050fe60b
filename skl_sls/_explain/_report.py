"""The page that hands a selection over."""

from collections.abc import Callable
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from .._page import picture, render, require_plot_extra
from .._text import capital, number_style, short_name
from ._evidence import CLEAR
from ._validation import validation
from ._wording import against, as_read, writer

#: However wide the table, the page has so many rows of evidence, and then names alone.
_MAX_SELECTED, _MAX_NAMES, _MAX_LEFT_OUT = 40, 100, 15
_MIN_SELECTED, _MAX_NAME = 5, 80

_NOTES = {
    "seen": "Measured on the rows that the features were chosen on, so losses are optimistic.",
    "unseen": "Measured on rows that had no part in choosing the features.",
    "mixed": "About {:.0%} of these rows helped to choose features, so losses are optimistic.",
    "unknown": "The search may have seen these rows. If so, losses are optimistic.",
}


def rows_note(explanation: Any) -> str:
    """Say in a sentence which rows were used."""
    return _NOTES[explanation.rows].format(np.clip(explanation.share_seen, 0.01, 0.99))


def report(explanation: Any, path: str | PathLike[str] | None) -> str:
    """Return the page, and write it to ``path``."""
    require_plot_extra()
    table, facts = explanation.table, explanation._overview
    metric, sign = as_read(explanation.metric)
    change = table["loss"].fillna(table["gain"])
    table = table.assign(
        change=change,
        margin=CLEAR * table["error"],
        clear=change > CLEAR * table["error"] + 1e-12,
        bar=(100 * change / (table["loss"].abs().max() or 1)).clip(0, 100).fillna(0),
        kept=table["substitute"].isin(table.index[table["selected"]]),
        against=table["breaks"].map(against) if "breaks" in table else "",
        forbidden=table["breaks"].map(bool) if "breaks" in table else False,
    )
    selected = table[table["selected"]].sort_values("loss", ascending=False, kind="stable")
    shown = selected
    if len(selected) > _MAX_SELECTED:  # Among many features, most change no prediction.
        matters = (selected["loss"].abs() > 1e-12) | (np.arange(len(selected)) < _MIN_SELECTED)
        shown = selected[matters].head(_MAX_SELECTED)
    others = table[~table["selected"]]
    telling = others[others["gain"].notna() | others["substitute"].notna()]
    # First what would help, then what could replace a selected feature.
    telling = telling.assign(named=telling.index.isin(selected["substitute"]))
    telling = telling.sort_values(["clear", "named", "gain"], ascending=False, kind="stable")
    scale = pd.concat([selected["loss"], selected["margin"]]).abs().max()
    expected, whole = facts["unseen_score"], facts["size_curve"]["all_features_score"]
    filters: dict[str, Callable[..., Any]] = {
        "score": writer(number_style(explanation.score), sign),
        "change": writer(number_style(scale), 1),
        "label": _label,
        "count": "{:,}".format,
        "price": writer(",.10g", 1),
        "capital": capital,
    }
    return render(
        "_explain/report.html",
        path,
        filters,
        explanation=explanation,
        facts=facts,
        metric=metric,
        sign=sign,
        expected=expected,
        whole=whole,
        note=rows_note(explanation),
        n_selected=len(selected),
        selected=list(shown.itertuples()),
        names=selected.index.drop(shown.index)[:_MAX_NAMES].tolist(),
        others=others,
        left_out=list(telling.head(_MAX_LEFT_OUT).itertuples()),
        pictures=_pictures(facts, metric, sign),
        known=pd.notna,
        **validation(explanation),
    )


def _label(name: str) -> str:
    return name if len(name) <= _MAX_NAME else short_name(name)


def _pictures(facts: dict[str, Any], metric: str, sign: int) -> dict[str, str]:
    from .._drawing import draw_price_front, draw_size_curve

    def drawn(draw: Callable[..., Any], arguments: dict[str, Any], height: float) -> str:
        def fill(figure: Any) -> None:
            figure.set_layout_engine("constrained")
            draw(figure.subplots(), **arguments, metric=metric, sign=sign)

        return picture(fill, 4.6, height)

    sizes, prices, pictures = facts["size_curve"], facts["price_steps"], {}
    if sizes["curve"] is not None:
        # The search's own scores would need a lesson to read.
        pictures["size"] = drawn(draw_size_curve, sizes | {"front": sizes["front"][:0]}, 3.2)
    elif len(sizes["front"]):
        pictures["size"] = drawn(draw_size_curve, sizes, 3.2)
    if prices and len(prices["front"]):
        pictures["price"] = drawn(
            draw_price_front, prices, 3.2 + 0.19 * min(len(prices["front"]), 10)
        )
    return pictures
