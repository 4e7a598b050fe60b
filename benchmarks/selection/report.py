"""Print the stored results as Markdown, and draw held-out score against time.

python -m benchmarks.selection.report [--plot FILE]

Scores are in points: AUC, accuracy or R^2, times 100. Splits are averaged first, then tables.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.selection import cases
from benchmarks.selection.run import RESULTS, read

NAMES = {
    "ours": "skl_sls",
    "all": "All columns",
    "rfecv": "RFECV",
    "shap_rfecv": "ShapRFECV",
    "boruta": "Boruta",
    "powershap": "powershap",
    "gain": "Gain ranking",
    "catboost": "CatBoost's selection",
    "kbest": "SelectKBest",
    "lasso": "Lasso",
    "abess": "abess",
    "forward": "Forward selection",
}
MODELS = {
    "lightgbm": "LightGBM",
    "lightgbm-default": "LightGBM's defaults",
    "xgboost": "XGBoost",
    "xgboost-default": "XGBoost's defaults",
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
    rows = results.loc[model]
    mine, theirs = (
        rows[rows.index.isin([name], "method")].droplevel("method") for name in (ours, method)
    )
    return mine.align(theirs, "inner", axis=0)


def lead(points):
    """Format the mean over tables with its standard error."""
    return f"{points.mean():+.2f} ± {points.sem():.2f} ({len(points)})" if len(points) > 1 else ""


def figure(value, digits=2):
    return "" if np.isnan(value) else f"{value:.{digits}f}"


def comparison(results):
    pairs = results.index.droplevel(["table", "split"]).unique()
    for model, method in sorted(pairs, key=lambda pair: list(MODELS).index(pair[0])):
        name, _, size = method.partition("@")
        ours, peer = against(results, model, method)
        if name not in NAMES or name == "ours" or ours.empty:
            continue
        row = {
            "Model": MODELS[model],
            "Against": NAMES[name] + (f", {size} columns" if size else ""),
            "Lead": lead(100 * by_table(ours["score"] - peer["score"])),
            "Columns": figure(geometric(ours["columns"] / peer["columns"])),
            "Time": figure(geometric(ours["seconds"] / peer["seconds"])),
        }
        if ours["probes"].notna().any():
            row["Probes, ours"], row["Probes, theirs"] = (
                figure(by_table(one["probes"]).mean(), 1) for one in (ours, peer)
            )
        yield row


def ablation(results):
    """Yield what each kind of walk adds to the top of the ranking."""
    for model in "lightgbm", "nb":
        scores = 100 * results.loc[model]["score"].unstack("method")
        for size in 3, 5, 10:
            gains = (scores[f"{m}@{size}"] - scores[f"no_walk@{size}"] for m in ("climb", "walk"))
            leads = dict(
                zip(["Hill climbing", "SLS4CFF"], map(lead, map(by_table, gains)), strict=True)
            )
            yield {"Model": MODELS[model], "Columns": size} | leads


def honesty(results):
    for model in sorted(results.index.unique("model"), key=list(MODELS).index):
        ours, whole = against(results, model, "all")
        if ours.empty:
            continue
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
    """Draw LightGBM's methods with probes: scores from all cases, and times from the timed ones."""
    canvas = Figure(figsize=(7, 3.8), layout="constrained")
    ax, wide = canvas.subplots(), results.loc["lightgbm"].unstack("method")
    scores, seconds = wide["score"].dropna(), wide["seconds"].dropna()
    for method in scores:
        cvs = geometric(seconds[method] / seconds["all"])
        points = 100 * by_table(scores[method] - scores["all"]).mean()
        ax.plot(cvs, points, "o", ms=8, color="C3" if method == "ours" else "C0")
        probes = by_table(wide["probes"][method][scores.index]).mean()
        label = f"{NAMES[method]}\n{probes:.1f} probes kept"
        above = method != "boruta"
        options = {"textcoords": "offset points", "fontsize": 9, "ha": "center"}
        options["va"] = "bottom" if above else "top"
        ax.annotate(label, (cvs, points), (0, 7 if above else -7), **options)
    ax.set(xscale="log", title=f"LightGBM on real tables with {cases.N_PROBES} useless columns")
    ax.set(xlabel="Time, in cross-validations", ylabel="Held-out points over all columns")
    ax.set_xticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
    ax.margins(0.2, 0.35)
    ax.grid(alpha=0.3)
    canvas.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    stored = read(args.results)
    has_probes = stored.index.get_level_values("table").str.endswith(cases.WITH_PROBES)
    noisy, clean = stored[has_probes], stored[~has_probes]
    parts = comparison(noisy), comparison(clean), ablation(clean), honesty(clean), honesty(noisy)
    print(*map(markdown, parts), sep="\n\n")
    if args.plot:
        draw(noisy, args.plot)
