"""Print the stored results as Markdown, and draw held-out score against time.

python -m benchmarks.selection.report [--plot FILE]

Scores are in points: AUC, accuracy or R^2, times 100. Splits are averaged first, then tables.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.selection import cases, tables
from benchmarks.selection.run import RESULTS, read

NAMES = {
    "ours": "skl_sls",
    "all": "All columns",
    "rfecv": "RFECV",
    "shap_rfecv": "ShapRFECV",
    "boruta": "Boruta",
    "gain": "Gain ranking",
    "catboost": "CatBoost's selection",
    "kbest": "SelectKBest",
    "lasso": "Lasso",
    "abess": "abess",
    "forward": "Forward selection",
}
MODELS = {
    "lightgbm": "LightGBM",
    "xgboost": "XGBoost",
    "catboost": "CatBoost",
    "forest": "Random forest",
    "hist": "HistGradientBoosting",
    "linear": "Linear",
    "nb": "Naive Bayes",
    "knn": "Nearest neighbours",
    "tree": "One tree",
}
#: A table has lost against all columns from this many points.
LOSS = 0.75


def by_table(values):
    return values.dropna().groupby("table").mean()


def geometric(values):
    return np.exp(by_table(np.log(values)).mean())


def against(results, model, method):
    """Return our results and a peer's, on the cases that both have."""
    size = method.partition("@")[2]
    ours = "ours" if not size else f"{'reselect' if model == 'linear' else 'ours'}@{size}"
    mine, theirs = (results.loc[model].xs(name, level="method") for name in (ours, method))
    return mine.align(theirs, "inner", axis=0)


def lead(points):
    """Format the mean over tables with its standard error."""
    return f"{points.mean():+.2f} ± {points.sem():.2f} ({len(points)})" if len(points) > 1 else ""


def comparison(results):
    pairs = results.index.droplevel(["table", "split"]).unique()
    for model, method in sorted(pairs, key=lambda pair: list(MODELS).index(pair[0])):
        name, _, size = method.partition("@")
        if name not in NAMES or name == "ours":
            continue
        ours, peer = against(results, model, method)
        points = 100 * by_table(ours["score"] - peer["score"])
        names = tables.SMALL_ASIDE if model in cases.SIMPLE else tables.ASIDE
        aside, ratios = points.index.isin(names), (ours / peer)[ours.index.isin(names, "table")]
        yield {
            "Model": MODELS[model],
            "Against": NAMES[name] + (f", {size} columns" if size else ""),
            "Lead, set aside": lead(points[aside]),
            "Lead, tuning": lead(points[~aside]),
            "Columns": f"{geometric(ratios['columns']):.2f}",
            "Time": f"{geometric(ratios['seconds']):.2f}".replace("nan", ""),
        }


def honesty(results):
    for model in sorted(results.index.unique("model"), key=list(MODELS).index):
        ours, whole = against(results, model, "all")
        points = 100 * by_table(ours["score"] - whole["score"])
        lost = points[points < -LOSS].sort_values()
        yield {
            "Model": MODELS[model],
            "unseen_score_": f"{100 * by_table(ours['unseen_score'] - ours['score']).mean():+.1f}",
            "best_score_": f"{100 * by_table(ours['best_score'] - ours['score']).mean():+.1f}",
            "Tables": len(points),
            "Losses": ", ".join(f"{name} {value:.1f}" for name, value in lost.items()),
        }


def markdown(rows):
    frame = pd.DataFrame(rows).astype(str)
    lines = [frame.columns, ["---"] * frame.shape[1], *frame.to_numpy()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def draw(results, path):
    """Draw each method on the timed cases that all of a model's methods have."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for ax, model in zip(figure.subplots(1, 2), ("lightgbm", "linear"), strict=True):
        timed = results.loc[model].dropna(subset="seconds")
        wide = timed.query("method in @NAMES")[["score", "columns", "seconds"]].unstack("method")
        wide = wide.dropna()
        for method in wide["score"]:
            cvs, share = (
                geometric(wide[k][method] / wide[k]["all"]) for k in ("seconds", "columns")
            )
            points = 100 * (wide["score"][method] - wide["score"]["all"]).mean()
            ax.plot(cvs, points, "o", ms=8, color="C3" if method == "ours" else "C0")
            label = f"{NAMES[method]}\n{share:.0%} of columns" if method != "all" else NAMES[method]
            above = method in ("ours", "kbest")
            options = {"textcoords": "offset points", "fontsize": 8}
            options["ha"] = "right" if method == "ours" else "center"
            options["va"] = "bottom" if above else "top"
            ax.annotate(label, (cvs, points), (0, 7 if above else -7), **options)
        title = "LightGBM" if model == "lightgbm" else "Linear models"
        ax.set(xscale="log", title=f"{title}, {len(wide)} tables set aside")
        ax.set(xlabel="Time, in cross-validations", ylabel="Held-out points over all columns")
        ax.margins(0.25, 0.35)
        ax.grid(alpha=0.3)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    stored = read(args.results)
    print(markdown(comparison(stored)), markdown(honesty(stored)), sep="\n\n")
    if args.plot:
        draw(stored, args.plot)
