"""The selectors compared, none of them capped.

Each takes a case and returns the chosen columns, as positions or a mask. One that can be asked for
a size takes it as a second argument, and goes by a name such as ``gain@5``.
"""

from functools import lru_cache

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.feature_selection import RFECV, SelectKBest, f_classif, f_regression
from sklearn.linear_model import LassoCV, LogisticRegressionCV
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.selection.cases import estimator
from skl_sls import SLS4CFFSelector


def all_columns(case):
    """No selection. It cross-validates once, which gives the unit of time."""
    cross_val_score(case.estimator, case.X, case.y, scoring=case.scoring)
    return np.arange(case.X.shape[1])


def ours(case, size=None, **options):
    """This library with default settings."""
    options |= {"scoring": case.scoring, "max_features": size, "random_state": case.split}
    return SLS4CFFSelector(case.estimator, **options).fit(case.X, case.y)


def walk(case, size, **options):
    """Exactly so many columns, by SLS4CFF with the recommended Pn and Pr."""
    return ours(case, size, min_features=size, **options)


def climb(case, size):
    """The same with Greedy steps alone, which stay where no neighbour is better."""
    return walk(case, size, noise_prob=0, restart_prob=0, greedy="strict")


def no_walk(case, size):
    """The top of the ranking."""
    return walk(case, size, max_evals=1)


_fitted_once = lru_cache(1)(ours)


def reselect(case, size):
    """The default fit, and then `reselect`."""
    return _fitted_once(case).reselect(size)


def rfecv(case):
    """Recursive elimination in steps of 5%."""
    return RFECV(case.estimator, step=0.05, scoring=case.scoring).fit(case.X, case.y).support_


def gain(case, size):
    """The top of one fit's gain ranking."""
    gains = clone(case.estimator).fit(case.X, case.y).feature_importances_
    return np.argsort(-gains, kind="stable")[:size]


def catboost(case, size):
    """CatBoost's own elimination in five steps, judged on a fifth of the rows."""
    cut = len(case.y) * 4 // 5
    summary = estimator("catboost", not case.classifies).select_features(
        case.X[:cut],
        case.y[:cut],
        eval_set=(case.X[cut:], case.y[cut:]),
        features_for_select=list(range(case.X.shape[1])),
        num_features_to_select=size,
        steps=5,
        train_final_model=False,
        logging_level="Silent",
    )
    return summary["selected_features"]


def shap_rfecv(case):
    """probatus's elimination by SHAP values, in its default steps."""
    from probatus.feature_elimination import ShapRFECV

    search = ShapRFECV(case.estimator, step=0.2, cv=5, scoring=case.scoring, n_jobs=1)
    search.fit(pd.DataFrame(case.X).add_prefix("x"), pd.Series(case.y), check_additivity=False)
    return [int(name[1:]) for name in search.get_reduced_features_set("best")]


def boruta(case):
    """Boruta's confirmed and tentative columns, around the case's own model."""
    from boruta import BorutaPy

    model = clone(case.estimator)
    search = BorutaPy(model, n_estimators=model.n_estimators, max_iter=30, random_state=0)
    search.fit(np.where(np.isnan(case.X), np.nanmedian(case.X, axis=0), case.X), case.y)
    return search.ranking_ <= max(2, search.ranking_.min())


def powershap(case):
    """The columns whose SHAP values beat a random column's; the best one if none does."""
    from powershap import PowerShap

    search = PowerShap(clone(case.estimator), automatic=True, show_progress=False)
    search.fit(pd.DataFrame(case.X).add_prefix("x"), pd.Series(case.y))
    kept = search.get_support()
    return kept if kept.any() else [search._p_values.argmin()]


def kbest(case):
    """The top k by F-test, ranked inside each fold, with k tuned over a log grid."""
    sizes = np.unique(np.geomspace(1, case.X.shape[1], 22).round().astype(int))
    ranking = SelectKBest(f_classif if case.classifies else f_regression)
    pipeline = Pipeline([("select", ranking), ("model", case.estimator)])
    search = GridSearchCV(pipeline, {"select__k": sizes}, scoring=case.scoring)
    return search.fit(case.X, case.y).best_estimator_["select"].get_support()


def lasso(case):
    """The columns that a cross-validated L1 penalty keeps; the first if it keeps none."""
    model = LassoCV()
    if case.classifies:
        from sklearn.multiclass import OneVsRestClassifier

        options = {"Cs": np.geomspace(0.003, 3, 8), "l1_ratios": [1], "scoring": "neg_log_loss"}
        model = OneVsRestClassifier(LogisticRegressionCV(solver="liblinear", **options))
    model.fit(StandardScaler().fit_transform(case.X), case.y)
    kept = np.vstack([part.coef_ for part in getattr(model, "estimators_", [model])]).any(axis=0)
    return kept if kept.any() else [0]


def abess(case, size):
    """Best-subset selection by splicing."""
    import abess

    kind = abess.MultinomialRegression if case.y.max() > 1 else abess.LogisticRegression
    model = (kind if case.classifies else abess.LinearRegression)(support_size=[size])
    varies = np.flatnonzero(np.ptp(case.X, axis=0))
    model.fit(StandardScaler().fit_transform(case.X[:, varies]), case.y)
    return varies[model.coef_.reshape(len(varies), -1).any(axis=1)]


def forward(case):
    """scikit-learn's forward selection, until the score stops rising.

    Its rule is run on this library's accelerated scores, so its time is not reported.
    """
    chosen, best = [], -np.inf
    while len(chosen) < case.X.shape[1]:
        step = SLS4CFFSelector(
            case.estimator,
            scoring=case.scoring,
            include=chosen,
            min_features=len(chosen) + 1,
            max_features=len(chosen) + 1,
            init="uniform",
            neighborhood="full",
            size_penalty=0,
            max_evals=None,
            random_state=0,
        ).fit(case.X, case.y)
        if step.best_score_ <= best + 1e-4:
            break
        chosen, best = step.get_support(indices=True).tolist(), step.best_score_
    return chosen


METHODS = {
    "all": all_columns,
    **{f.__name__: f for f in (ours, reselect, rfecv, gain, catboost, shap_rfecv, boruta)},
    **{f.__name__: f for f in (powershap, kbest, lasso, abess, forward, walk, climb, no_walk)},
}
