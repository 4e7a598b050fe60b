"""A journal of each version, as its release wrote it, still answers."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from skl_sls import SLS4CFFSelector
from skl_sls._selector.fit._resume import as_first_run, open_journal
from skl_sls.evaluation import CachedEvaluator, make_problem, open_evaluator
from skl_sls.search import ITSELF

DATA = Path(__file__).parents[1] / "data"
X, y = load_wine(return_X_y=True)


@pytest.fixture(params=["selector-journal-v1.jsonl", "journal-v2.jsonl"])
def selector(request, tmp_path):
    path = Path(shutil.copy(DATA / request.param, tmp_path))
    walk = {"init": "uniform", "neighborhood": "full", "size_penalty": 0, "random_state": 0}
    tree = DecisionTreeClassifier(max_depth=2)
    return SLS4CFFSelector(tree, scoring="f1_macro", cv=3, checkpoint=path, **walk)


def test_a_subsets_scores_replay(selector):
    problem, path = (
        make_problem(selector.estimator, X, y, cv=3, scoring="f1_macro"),
        selector.checkpoint,
    )
    with open_journal(selector, problem) as journal:
        problem, _ = as_first_run(journal, selector.estimator, problem, 0)
        with CachedEvaluator(open_evaluator(problem), problem, 13) as cache:
            journal.attach("search", cache)
            (batch,) = cache(np.isin(np.arange(13), [3, 4, 6, 8, 9, 12]), ITSELF)
    assert batch.folds.mean() == pytest.approx(0.868516, abs=1e-6)
    assert path.read_bytes() == (DATA / path.name).read_bytes()


def test_new_scores_are_added_and_replay_too(selector):
    path = selector.checkpoint
    first = selector.set_params(max_evals=8).fit(X, y).history_
    written = path.read_bytes()
    assert written.startswith((DATA / path.name).read_bytes())
    assert selector.fit(X, y).history_.equals(first)
    assert path.read_bytes() == written
    fresh = selector.set_params(checkpoint=None).fit(X, y).history_
    assert first["score"].tolist() == pytest.approx(fresh["score"].tolist())


@pytest.mark.parametrize("changed", [False, True])
def test_a_version_1_folder_answers_for_the_users_own_scorer_unless_it_changed(tmp_path, changed):
    def own(model, X, y):
        return model.score(X, y) - changed

    folder = shutil.copytree(DATA / "journals-v1", tmp_path / "journals")
    (path,) = folder.iterdir()
    before = path.read_bytes()
    walk = {"init": "uniform", "neighborhood": "full", "size_penalty": 0, "random_state": 0}
    selector = SLS4CFFSelector(GaussianNB(), scoring=own, cv=3, checkpoint=folder, **walk)
    with warnings.catch_warnings(record=True, action="always") as caught:
        selector.fit(X[:, :2], y)
    real = cross_validate(GaussianNB(), selector.transform(X[:, :2]), y, cv=3, scoring=own)
    assert selector.best_score_ == pytest.approx(real["test_score"].mean())
    assert list(folder.iterdir()) == [path]
    added = path.read_bytes().removeprefix(before).splitlines()
    assert any(b'"base"' in line and b'"fold"' not in line for line in added) == changed
    assert any("starts afresh" in str(warning.message) for warning in caught) == changed
