"""Selection under constraints, against forward selection and against dropping correlated columns.

python -m benchmarks.selection.rules DATA_FOLDER linear|lightgbm [--tables ...] [--splits ...]
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.feature_selection import RFECV
from threadpoolctl import threadpool_limits

from benchmarks.selection import cases, tables
from benchmarks.selection.methods import ours
from skl_sls._data import make_feature_map
from skl_sls.constraints import CoefficientSigns, MaxCorrelation, MaxVIF
from skl_sls.evaluation import make_problem, open_evaluator

CORRELATION, VIF, SIZE = 0.7, 4, 10


def has_signs(case):
    return not case.classifies or case.y.max() == 1


def obeys(case, columns, *, scorecard=True):
    """Test the rules with pandas and the model's own coefficients."""
    table = pd.DataFrame(case.X[:, columns])
    matrix = table.corr().fillna(0).to_numpy(copy=True)
    np.fill_diagonal(matrix, 1)
    if np.abs(np.triu(matrix, 1)).max() > CORRELATION:
        return False
    if not scorecard:
        return True
    if np.abs(np.linalg.inv(matrix + 1e-12 * np.eye(len(matrix))).diagonal()).max() > VIF:
        return False
    if not has_signs(case):
        return True
    coefficients = clone(case.estimator).fit(table, case.y)[-1].coef_.ravel()
    return (coefficients * table.corrwith(pd.Series(case.y)).fillna(0) >= 0).all()


def forward(case):
    """Add the allowed column with the best cross-validated score, while that rises."""
    problem = make_problem(case.estimator, case.X, case.y, scoring=case.scoring)
    mask, best = np.zeros(case.X.shape[1], dtype=bool), -np.inf
    with open_evaluator(problem, make_feature_map(len(mask), None), accelerated=True) as evaluator:
        while mask.sum() < SIZE and not mask.all():
            flips = np.flatnonzero(~mask)
            scores = np.concatenate([b.folds.mean(axis=1) for b in evaluator(mask.copy(), flips)])
            rising = [i for i in np.argsort(-scores, kind="stable") if scores[i] > best]
            allowed = (i for i in rising if obeys(case, [*np.flatnonzero(mask), flips[i]]))
            if (choice := next(allowed, None)) is None:
                break
            mask[flips[choice]], best = True, scores[choice]
    return mask


def drop_then_rfecv(case):
    """Keep the column of each correlated group that is closest to the target, and then RFECV."""
    from feature_engine.selection import SmartCorrelatedSelection

    smart = SmartCorrelatedSelection(threshold=CORRELATION, selection_method="corr_with_target")
    left = smart.fit(pd.DataFrame(case.X).add_prefix("x"), pd.Series(case.y)).get_support()
    mask = np.array(left)
    if mask.sum() > 1:
        search = RFECV(case.estimator, step=0.05, scoring=case.scoring)
        mask[left] = search.fit(case.X[:, left], case.y).support_
    return mask


def compare(case, scorecard):
    """Return the figures of one case."""
    rules = [MaxCorrelation(CORRELATION)]
    if scorecard:
        rules += [MaxVIF(VIF), *[CoefficientSigns()] * int(has_signs(case))]
    size, times = SIZE if scorecard else None, [time.process_time()]
    ours(case, size)
    times.append(time.process_time())
    mask = ours(case, size, constraints=rules).support_
    times.append(time.process_time())
    peer = (forward if scorecard else drop_then_rfecv)(case)
    return {
        "lead": 100 * (case.held_out(mask) - case.held_out(peer)),
        "columns": mask.sum(),
        "peer's columns": peer.sum(),
        "violations": int(not obeys(case, mask, scorecard=scorecard)),
        "peer's violations": int(not obeys(case, peer, scorecard=scorecard)),
        "time over no rules": (times[2] - times[1]) / (times[1] - times[0]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("model", choices=["linear", "lightgbm"])
    parser.add_argument("--tables", nargs="+", default=tables.ASIDE)
    parser.add_argument("--splits", nargs="+", type=int, default=[0, 1, 2])
    args = parser.parse_args()
    for table in "sonar", "residential_building", "digits":  # Load the kernels.
        ours(cases.make(table, args.model, 0, args.folder))
    rows = {
        (table, split): compare(
            cases.make(table, args.model, split, args.folder), args.model == "linear"
        )
        for table in args.tables
        for split in args.splits
    }
    by_table = pd.DataFrame(rows).T.groupby(level=0).mean()
    print(pd.concat([by_table, by_table.agg(["mean", "sem"])]).round(2).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
