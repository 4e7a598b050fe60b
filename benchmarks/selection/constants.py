"""What each constant of the default search is worth: the change in the results without it.

python -m benchmarks.selection.constants DATA_FOLDER ranking|walk|size|linear

It runs on tuning tables alone. The first two parts use the stand-in on all rows and no curve.
"""

import argparse
import tempfile
import time
import warnings
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.selection import cases
from benchmarks.selection.methods import ours
from benchmarks.selection.report import lead, markdown
from skl_sls import SLS4CFFSelector, strategy
from skl_sls._checkpoint import Journal
from skl_sls._selector._setup import checked_settings, job_for, problem_for
from skl_sls.cost import _forecast
from skl_sls.strategy import _curve, _explore, _propose, _size
from skl_sls.strategy.stand_in import _booster, _boosting, _ridge, _sample, _source

TABLES = (
    *("ada", "ailerons", "cells", "connect4", "credit_g", "kr_vs_kp", "madelon", "nir_soil"),
    *("residential_building", "solubility", "sonar", "sylva", "telco_churn"),
)


def trees(name, **changes):
    return _booster, name, getattr(_booster, name)._replace(**changes)


#: For each part, a label and the module, name and value that take a constant out of play.
VARIANTS = {
    "ranking": {
        "Screening: no least share for a split": trees("_SCREENING", balance=0),
        "Screening: half the trees": trees("_SCREENING", n_trees=12),
        "No screening": (_booster, "_FEW", 10**6),
        "Test: half the trees": trees("_TESTING", n_trees=30),
        "Test: no column sampling": trees("_TESTING", max_columns=1024),
        "Test: no least gain": trees("_TESTING", luck=0),
        "Test: no allowance for few cuts": trees("_TESTING", even=False),
        "Test: discovery rate of 0.05": (_booster, "_DISCOVERY_RATE", 0.05),
        "Test: discovery rate of 0.5": (_booster, "_DISCOVERY_RATE", 0.5),
        "Test: six parts of the rows": (_sample, "_N_PARTS", 6),
        "Certain from one standard error": (_booster, "_CERTAIN", 1),
        "A quarter kept in each round": (_booster, "_KEPT", 0.25),
        "Only the 64 best single columns": (_source, "_MAX_COLUMNS", 64),
        "Elimination: half the trees": trees("_RANKING", n_trees=10),
        "No elimination": (_booster, "_LAST", 10**6),
        "No memory between rounds": (_booster, "_MEMORY", 0),
        "No extra care on few rows": (_booster, "_USUAL_ROWS", 140),
        "Little shrinkage of leaves": (_boosting, "PRIOR_ROWS", 2),
        "The target's tails as they are": (_source, "_tamed", np.asarray),
    },
    "walk": {
        "No walk": (_explore, "_EVALS", 0),
        "Half the evaluations": (_explore, "_EVALS", 40),
        "Half the pool": (_propose, "_POOL", 12),
        "Scoring: half the trees": trees("_SCORING", n_trees=6),
        "Promise: one tree": trees("_PROBING", n_trees=1),
    },
    "size": {
        "No paired doubt": (_size, "_SURE", 0),
        "No margin": (_size, "_MARGIN", 0),
        "Margin by the error, however few the rows": (_size, "_ROWS", 1),
        "No discount for a handful of columns": (_size, "SMALL", 0),
        "Each size half the one before": (_forecast, "_SHRINK", 0.5),
        "No longer steps among many columns": (_forecast, "_WIDE", 10**9),
        "No guard against wild scores": (_size, "_WILD", 10**9),
        "No check of the final proposal": (_curve, "_FAR", 10**9),
        "Never try the certain size": (_explore, "_BY_CHANCE", -1),
    },
    "linear": {
        "A tenth of the penalty": (_ridge, "_PENALTY", 0.0005),
        "Ten times the penalty": (_ridge, "_PENALTY", 0.05),
        "Discovery rate of 0.05": (_ridge, "_LIKELY", 0.05),
        "Certain at a chance of 0.5": (_ridge, "_CERTAIN", 0.5),
        "At most 32 forward steps": (_ridge, "_MAX_STEPS", 32),
        "No paired doubt": (_size, "_SURE", 0),
        "No margin": (_size, "_MARGIN", 0),
    },
}


def proposal(case, size=None):
    """Return the columns that all rows propose first, and the top five of their ranking."""
    selector = SLS4CFFSelector(case.estimator, scoring=case.scoring, max_features=size)
    problem = problem_for(selector, case.X, case.y, None, None, case.split)
    job = job_for(selector, checked_settings(selector), problem, case.split)
    services = SimpleNamespace(journal=Journal(), n_jobs=1)
    proposer = strategy.Proposer(job, strategy.plan_steps(job), services, None, once=True)
    limit = strategy.Explorer(job, proposer, None, thorough=False, rows_abound=False).first()
    return proposer(limit)[0].mask, proposer.ranking().order[:5]


def measure(part, case, folder, held_out):
    """Return the figures of one case under the constants that are in force."""
    start = time.process_time()
    if part in ("ranking", "walk"):
        mask, top = proposal(case, 5 if part == "walk" else None)
    else:
        # The size rule changes no score, so a checkpoint spares the variants most of their fits.
        mask = ours(case, checkpoint=folder if part == "size" else None).support_
    figures = {"seconds": time.process_time() - start, "columns": mask.sum()}
    figures["points"] = held_out(tuple(np.flatnonzero(mask)))
    figures["five"] = held_out(tuple(sorted(top))) if part == "ranking" else np.nan
    figures["probes"] = mask[-case.n_probes :].sum() if case.n_probes else np.nan
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=VARIANTS)
    parser.add_argument("--splits", nargs="+", type=int, default=[0, 1])
    args = parser.parse_args()
    model, rows = "linear" if args.part == "linear" else "lightgbm", {}
    endings = [""] if args.part == "walk" else ["", cases.WITH_PROBES]
    ours(cases.make("sonar", model, 0, args.folder))  # Load the kernels.
    for table in (name + ending for name in TABLES for ending in endings):
        for split in args.splits:
            case = cases.make(table, model, split, args.folder)
            held_out = cache(lambda columns, case=case: 100 * case.held_out(list(columns)))
            with tempfile.TemporaryDirectory() as folder:
                rows["Default", table, split] = measure(args.part, case, folder, held_out)
                for label, change in VARIANTS[args.part].items():
                    with patch.object(*change):
                        rows[label, table, split] = measure(args.part, case, folder, held_out)
    print(markdown(summary(args.part, pd.DataFrame(rows).T.groupby(level=[0, 1]).mean())))


def summary(part, results):
    default = results.loc["Default"]
    for label in VARIANTS[part]:
        change, ratio = results.loc[label] - default, results.loc[label] / default
        ratio = np.exp(np.log(ratio[["columns", "seconds"]]).mean())
        yield {
            "Change": label,
            "Points": lead(change["points"]),
            "Top five": lead(change["five"].dropna()),
            "Columns": f"{ratio['columns']:.2f}",
            "Probes": "" if part == "walk" else f"{change['probes'].mean():+.1f}",
            "Time": "" if part == "size" else f"{ratio['seconds']:.2f}",
        }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
