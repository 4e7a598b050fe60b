"""Redraw Figures 1 to 7 of the paper, and print the optima of their curves.

    python benchmarks/paper_figures.py [PROFILE_FOLDER]

Figure 5 shows the nine profiles that ``cost_profiles.py`` measured, by default the stored ones. The
pictures go to ``benchmarks/output``.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from cost_prior import PROFILES, load_profiles

from skl_sls.cost import ConstantCost, ExponentialCost, LinearCost, QuadraticCost
from skl_sls.markov import CosineTrap, FullChain, Hurdle, LumpedChain, OneMax, hitting_time
from skl_sls.plot import CostFitDisplay

OUTPUT = Path(__file__).parent / "output"
NOISE = np.linspace(0, 1, 101)
TRAPS = {f"z = {z}": CosineTrap(14, z, 5) for z in range(0, 13, 2)}
HURDLES = {f"w = {width}": Hurdle(14, width, 5) for width in (2, 3, 4)}
VARIANTS = {
    "(a) constant, strict": (ConstantCost(), "strict", 0),
    "(b) linear, strict": (LinearCost(), "strict", 0),
    "(c) linear, soft": (LinearCost(), "soft", 0),
    "(d) linear, soft, Pr = 1/14": (LinearCost(), "soft", 1 / 14),
}
STEEP = {
    "(a) quadratic, strict": (QuadraticCost(), "strict", 0),
    "(b) exponential, strict": (ExponentialCost(), "strict", 0),
}
#: The states of a chain do not depend on these.
ANY_SETTING = {"cost": ConstantCost(), "noise_prob": 0.5, "restart_prob": 0, "greedy": "soft"}


def traps():
    figure, ax = plt.subplots(figsize=(6, 3))
    for label in ("z = 0", "z = 6", "z = 12"):
        ax.plot(TRAPS[label].by_distance, "o-", label=label)
    ax.set(xlabel="Distance from the optimum", ylabel="Fitness")
    figure.legend(loc="outside right upper")
    return figure


def compression():
    landscape = OneMax(5, 3)
    bits = FullChain(landscape, **ANY_SETTING).states
    pairs = np.column_stack([bits.sum(axis=1), (bits != landscape.optimum).sum(axis=1)])
    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 4), sharex=True, sharey=True)
    for weight, distance in LumpedChain(landscape, **ANY_SETTING).states:
        members = bits[(pairs == (weight, distance)).all(axis=1)].astype(int)
        strings = "\n".join("".join(map(str, row[::-1])) for row in members)
        for ax, text, shape in ((left, strings, "round"), (right, len(members), "circle")):
            box = {"boxstyle": shape, "facecolor": "lightblue" if distance else "gold"}
            ax.text(distance, weight, text, ha="center", va="center", size=8, bbox=box)
    left.set(title="32 states", ylabel="Weight", xlim=(-0.6, 5.6), ylim=(-0.6, 5.6))
    right.set(title="12 super states, with their sizes")
    figure.supxlabel("Distance from the optimum, 00111")
    return figure


def curves(landscapes, variants):
    """Draw the expected cost against Pn, with a dot on each curve's least value."""
    rows = len(variants) // 2
    figure, axes = plt.subplots(rows, 2, figsize=(9, 3 * rows))
    for ax, (title, (cost, greedy, restart)) in zip(axes.flat, variants.items(), strict=True):
        best = []
        for label, landscape in landscapes.items():
            costs = hitting_time(
                landscape, cost, noise_prob=NOISE, restart_prob=restart, greedy=greedy
            )
            ax.semilogy(NOISE, costs, "o-", markevery=[costs.argmin()], label=label)
            best.append((NOISE[costs.argmin()], costs.min()))
        least = [value for _, value in best]
        ax.set(title=title, xlabel="Pn", ylabel="Expected cost")
        ax.set_ylim(min(least) / 2, max(least) * 100)
        print(f"{title:28}", "  ".join(f"{noise:.2f} ({value:,.0f})" for noise, value in best))
    figure.legend(*ax.get_legend_handles_labels(), loc="outside right upper")
    return figure


def training_times(folder):
    profiles = load_profiles(folder)
    figure, axes = plt.subplots(3, 3, figsize=(10, 7.5))
    for ax, profile in zip(axes.flat, profiles, strict=True):
        CostFitDisplay.from_profile(profile, ax=ax)
        ax.title.set_size(10)
    return figure


def super_states():
    weights, cells = range(3, 19, 3), []
    for n in (5, *range(6, 19, 2)):
        counts = [LumpedChain(OneMax(n, w), **ANY_SETTING).n_states for w in weights if w <= n]
        shares = [f"{count} ({count / 2**n:.2%})" for count in counts]
        cells.append([n, 2**n, *shares, *[""] * (len(weights) - len(counts))])
    figure, ax = plt.subplots(figsize=(9, 2.4))
    ax.axis("off")
    ax.table(cells, colLabels=["n", "States", *(f"Weight {w}" for w in weights)], bbox=(0, 0, 1, 1))
    return figure


def main(folder=PROFILES):
    OUTPUT.mkdir(exist_ok=True)
    plt.rcParams["figure.constrained_layout.use"] = True
    print("The best Pn, with its expected cost, of each curve in Figures 3, 4 and 6:")
    figures = {
        1: traps(),
        2: compression(),
        3: curves(TRAPS, VARIANTS),
        4: curves(HURDLES, VARIANTS),
        5: training_times(folder),
        6: curves(TRAPS, STEEP),
        7: super_states(),
    }
    for number, figure in figures.items():
        figure.savefig(OUTPUT / f"paper_figure_{number}.png", dpi=80)


if __name__ == "__main__":
    main(*sys.argv[1:])
