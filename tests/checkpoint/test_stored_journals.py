"""A journal of each version, as its release wrote it, still answers."""

import shutil
import warnings
from pathlib import Path

import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from skl_sls import SLS4CFFSelector

DATA = Path(__file__).parents[1] / "data"
X, y = load_wine(return_X_y=True)


@pytest.mark.parametrize("name", ["selector-journal-v1.jsonl", "journal-v2.jsonl"])
def test_a_subsets_scores_replay_and_new_ones_are_added(name, tmp_path):
    path = Path(shutil.copy(DATA / name, tmp_path))
    walk = {"init": "uniform", "neighborhood": "full", "size_penalty": 0, "random_state": 0}
    tree = DecisionTreeClassifier(max_depth=2)
    selector = SLS4CFFSelector(tree, scoring="f1_macro", cv=3, checkpoint=path, **walk)
    first = selector.set_params(max_evals=8).fit(X, y).history_
    written = path.read_bytes()
    assert written.startswith((DATA / name).read_bytes())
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
