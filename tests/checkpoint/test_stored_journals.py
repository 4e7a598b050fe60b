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
from skl_sls._data import make_feature_map
from skl_sls._selector.fit._resume import as_first_run, open_journal
from skl_sls.evaluation import Request, make_problem, open_evaluator
from skl_sls.search import ITSELF

DATA = Path(__file__).parents[1] / "data"
X, y = load_wine(return_X_y=True)
TREE = DecisionTreeClassifier(max_depth=2)
BEST = np.isin(np.arange(13), [3, 4, 6, 8, 9, 12])


def ask(path, question):
    """Return the seeded tree, and the answer to a question about a recording."""
    walk = {"init": "uniform", "neighborhood": "full", "size_penalty": 0, "random_state": 0}
    selector = SLS4CFFSelector(TREE, scoring="f1_macro", cv=3, checkpoint=path, **walk)
    problem = make_problem(TREE, X, y, cv=3, scoring="f1_macro")
    with open_journal(selector, problem) as journal:
        problem, _ = as_first_run(journal, TREE, problem, 0)
        with open_evaluator(problem, make_feature_map(13, None), accelerated=False) as evaluator:
            return problem.estimator, list(question(journal.recording("search", evaluator)))


def whole(evaluator):
    return evaluator(BEST, ITSELF)


def by_fold(evaluator):
    return evaluator.score_each([Request(BEST, fold) for fold in range(3)])


@pytest.mark.parametrize("name", ["selector-journal-v1.jsonl", "journal-v2.jsonl"])
def test_a_subsets_scores_replay(name, tmp_path):
    path = Path(shutil.copy(DATA / name, tmp_path))
    _, (batch,) = ask(path, whole)
    assert batch.folds.mean() == pytest.approx(0.868516, abs=1e-6)
    assert path.read_bytes() == (DATA / name).read_bytes()


@pytest.mark.parametrize("name", ["selector-journal-v1.jsonl", "journal-v2.jsonl"])
def test_single_folds_are_added_or_replay(name, tmp_path):
    path = Path(shutil.copy(DATA / name, tmp_path))
    ask(path, by_fold)
    tree, results = ask(path, by_fold)
    assert path.read_bytes().startswith((DATA / name).read_bytes())
    assert path.read_bytes().count(b'"subset"') == 3
    real = cross_validate(tree, X[:, BEST], y, cv=3, scoring="f1_macro")
    assert [result.score for result in results] == pytest.approx(real["test_score"])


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
    assert (path.read_bytes().count(b'"base"') > before.count(b'"base"')) == changed
    assert any("starts afresh" in str(warning.message) for warning in caught) == changed
