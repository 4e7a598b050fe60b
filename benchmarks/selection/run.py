"""Run selectors on every case that has no stored result yet.

python -m benchmarks.selection.run DATA_FOLDER lightgbm all rfecv ours gain@5 [--redo] [--timed]
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.selection import cases, tables
from benchmarks.selection.methods import METHODS

RESULTS = Path(__file__).with_name("results.csv")
KEY = ["model", "table", "split", "method"]
FIGURES = ["score", "columns", "width", "seconds", "unseen_score", "best_score", "probes"]


def read(path):
    """Return the latest row of each case and method."""
    if not path.exists():
        pd.DataFrame(columns=KEY + FIGURES).to_csv(path, index=False)
    return pd.read_csv(path).drop_duplicates(KEY, keep="last").set_index(KEY).sort_index()


def measure(method, case):
    """Run one method on one case, and return its `FIGURES`."""
    name, _, size = method.partition("@")
    start = time.process_time()
    choice = METHODS[name](case, *([int(size)] if size else []))
    seconds = time.process_time() - start
    mask = np.zeros(case.X.shape[1], dtype=bool)
    mask[getattr(choice, "support_", choice)] = True
    own = [getattr(choice, name, np.nan) for name in ("unseen_score_", "best_score_")]
    probes = mask[-case.n_probes :].sum() if case.n_probes else np.nan
    figures = [case.held_out(mask), mask.sum(), len(mask), seconds, *own, probes]
    return dict(zip(FIGURES, figures, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("model", choices=cases.MODELS)
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--splits", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--probes", action="store_true", help="append useless columns")
    parser.add_argument("--redo", action="store_true", help="supersede the stored results")
    parser.add_argument("--timed", action="store_true", help="keep the times: the machine is idle")
    parser.add_argument("--results", type=Path, default=RESULTS)
    args = parser.parse_args()
    names = args.tables or (tables.SMALL if args.model in cases.SIMPLE else tables.TABLES)
    names = [name + cases.WITH_PROBES * args.probes for name in names]
    stored = read(args.results).index
    if args.timed:
        # Imports and the loading of kernels are paid once a process, not once a fit.
        for table in ("sonar", "residential_building", "digits"):
            METHODS["ours"](cases.make(table, args.model, 0, args.folder))
    for split in args.splits:
        for table in names:
            keys = [(args.model, table, split, method) for method in args.methods]
            keys = [key for key in keys if args.redo or key not in stored]
            case = keys and cases.make(table, args.model, split, args.folder)
            for key in keys:
                row = dict(zip(KEY, key, strict=True)) | measure(key[-1], case)
                # No scores here: a log must not give away the tables that are set aside.
                print(*key, f"{row['seconds']:.2f} s", flush=True)
                row["seconds"] = row["seconds"] if args.timed else np.nan
                options = {"header": False, "index": False, "float_format": "%.5g"}
                pd.DataFrame([row]).to_csv(args.results, mode="a", **options)


if __name__ == "__main__":
    # Constant columns and rare classes would warn in every evaluation.
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
