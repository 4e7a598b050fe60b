"""Print the stored results as Markdown, and draw held-out score against time.

    python -m benchmarks.peers.report [--hide-aside] [--plot FILE]

Scores are in points: accuracy or R^2, times 100.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from benchmarks.peers import cases, results

CASE = ["dataset", "model", "split"]
METHOD_NAMES = {
    "ours": "skl_sls",
    "all": "All features",
    "kbest": "SelectKBest",
    "rfecv": "RFECV",
    "forward": "Forward",
    "forward_uncapped": "Forward, uncapped",
    "floating": "Floating",
    "genetic": "Genetic",
    "random": "Random",
    "ours_10x": "skl_sls, 10x budget",
}
MODEL_NAMES = {"nb": "GaussianNB or Ridge", "knn": "Nearest neighbours", "tree": "Decision tree"}


def half_width(values):
    """Return the half width of the 95% t interval for a mean, or NaN for a single value."""
    return stats.t.ppf(0.975, len(values) - 1) * values.sem()


def interval(values, sign=""):
    """Format a mean with its 95% interval."""
    if values.empty:
        return ""
    mean = f"{values.mean():{sign}.1f}"
    return f"{mean} ± {half_width(values):.1f}" if len(values) > 1 else mean


def per_dataset(values):
    """Average over splits, then over models: only the data sets are independent of each other."""
    return values.groupby(["dataset", "model"]).mean().groupby("dataset").mean()


def ratio(values, digits):
    """Format a geometric mean with its 95% interval over data sets."""
    logs = per_dataset(np.log(values))
    mean, low, high = np.exp(logs.mean() + np.array([0, -1, 1]) * half_width(logs))
    if len(logs) == 1:
        return f"{np.exp(logs.mean()):.{digits}f}"
    return f"{mean:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def paired(frame, method):
    """Return the cases that both have, with the peer's figures in columns named ``*_peer``."""
    ours, peer = (frame[frame["method"] == name] for name in ("ours", method))
    return ours.join(peer.add_suffix("_peer"), how="inner")


def present(frame):
    """Return the methods that have results, in the order of the tables."""
    return [method for method in METHOD_NAMES if (frame["method"] == method).any()]


def table(title, note, rows):
    """Print rows, given as dictionaries with the same keys, as a Markdown section."""
    if not rows:
        return
    print(f"## {title}\n\n{note}\n")
    for cells in [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]:
        print("| " + " | ".join(map(str, cells)) + " |")
    print()


def print_leads(frame):
    model, dataset = (frame.index.get_level_values(name) for name in ("model", "dataset"))
    groups = {
        "Overall": frame,
        **{name: frame[model == key] for key, name in MODEL_NAMES.items()},
        "Tuning data": frame[dataset.isin(cases.TUNING)],
        "Data set aside": frame[dataset.isin(cases.ASIDE)],
        "Under 100 columns": frame[frame["width"] < 100],
        "100 columns or more": frame[frame["width"] >= 100],
    }
    peers = [method for method in present(frame) if len(paired(frame, method)) and method != "ours"]
    if not peers:
        return

    def lead(pairs):
        return interval(per_dataset(pairs["points"] - pairs["points_peer"]), "+")

    def row(label, cell, part):
        return {"": label} | {METHOD_NAMES[peer]: cell(paired(part, peer)) for peer in peers}

    table(
        "Lead on held-out rows",
        "Our score minus the other method's, in points, on the cases that both have; 95% t "
        "intervals over data sets. A peer that reaches its CPU cap returns its best subset so far.",
        [
            *(row(label, lead, part) for label, part in groups.items() if len(part)),
            row("Where it was not capped", lambda pairs: lead(pairs[~pairs["capped_peer"]]), frame),
            row(
                "Cases capped", lambda pairs: f"{pairs['capped_peer'].sum()} of {len(pairs)}", frame
            ),
        ],
    )


def print_ratios(frame):
    pairs = paired(frame, "genetic")
    model = pairs.index.get_level_values("model")
    groups = {name: pairs[model == key] for key, name in MODEL_NAMES.items()} | {"Overall": pairs}
    table(
        "Size and time against the genetic search",
        "Geometric means with 95% intervals over data sets; CPU time on one thread. Where the "
        "genetic search was capped, the speed ratio is a lower bound.",
        [
            {
                "Model": label,
                "Our size over its size": ratio(part["size"] / part["size_peer"], 2),
                "Times as fast": ratio(part["seconds_peer"] / part["seconds"], 0),
                "Cases capped": f"{part['capped_peer'].sum()} of {len(part)}",
            }
            for label, part in groups.items()
            if len(part)
        ],
    )


def print_cases(frame):
    def score(runs):
        mark = "†" if runs["capped"].any() else ""
        return f"{interval(runs['points'])}{mark} ({runs['size'].mean():.0f}; {len(runs)})"

    def lead(pairs):
        return interval(pairs["points"] - pairs["points_peer"], "+")

    methods = present(frame)
    scores, leads = [], []
    for (dataset, model), part in frame.groupby(["dataset", "model"]):
        head = {"Data": dataset + "*" * (dataset in cases.ASIDE), "Model": MODEL_NAMES[model]}
        cells = {method: score(runs) for method, runs in part.groupby("method")}
        scores.append(head | {METHOD_NAMES[method]: cells.get(method, "") for method in methods})
        if "ours" in cells:
            leads.append(head | {METHOD_NAMES[m]: lead(paired(part, m)) for m in methods[1:]})
    table(
        "Lead in every case",
        "Our score minus the other method's on the same splits, so a negative figure is a loss. "
        "The 95% t intervals are over splits, which share rows: they describe this table, not "
        "fresh data. An asterisk marks data that was set aside.",
        leads,
    )
    table(
        "Score in every case",
        "Held-out points with the 95% interval over splits, then (mean size; number of splits). "
        "† marks a method that reached its cap in at least one split.",
        scores,
    )


def draw(frame, path):
    """Draw one panel a model, each on the cases that all of its methods have."""
    figure = Figure(figsize=(11, 4), layout="constrained")
    # Only some cases allow RFECV, and the uncapped forward selection has no time of its own.
    frame = frame[~frame["method"].isin(["rfecv", "forward_uncapped"])]
    legend = {}
    for axes, (model, title) in zip(figure.subplots(1, 3), MODEL_NAMES.items(), strict=True):
        part = frame[frame.index.get_level_values("model") == model]
        methods = present(part)
        part = part[part.groupby(CASE)["method"].transform("size") == len(methods)]
        for method in present(part):
            runs = part[part["method"] == method]
            points = per_dataset(runs["points"]).mean()
            if method == "all":
                artist = axes.axhline(points, color="grey", linestyle="--")
            else:
                seconds = np.exp(per_dataset(np.log(runs["seconds"])).mean())
                index = list(METHOD_NAMES).index(method)
                marker = ">" if runs["capped"].any() else "o"
                artist = axes.scatter(seconds, points, s=70, marker=marker, color=f"C{index}")
            legend[METHOD_NAMES[method]] = artist
        axes.set(xscale="log", title=f"{title} ({part.index.nunique()} cases)")
        axes.margins(0.12)
        axes.grid(alpha=0.3)
    figure.supxlabel("CPU seconds a fit (geometric mean; a triangle includes capped runs)")
    figure.supylabel("Mean held-out score (points)")
    figure.legend(legend.values(), legend, loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--results", type=Path, default=results.DEFAULT_PATH)
    parser.add_argument("--plot", type=Path, default=results.DEFAULT_PATH.with_suffix(".png"))
    parser.add_argument("--hide-aside", action="store_true", help="use the tuning data only")
    args = parser.parse_args()
    frame = pd.DataFrame(results.read(args.results).values())
    if args.hide_aside:
        frame = frame[frame["dataset"].isin(cases.TUNING)]
    frame = frame.assign(points=100 * frame["held_out"]).set_index(CASE)
    print_leads(frame)
    print_ratios(frame)
    print_cases(frame)
    draw(frame, args.plot)


if __name__ == "__main__":
    main()
