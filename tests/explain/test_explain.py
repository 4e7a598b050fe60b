import pickle
import warnings
from base64 import b64decode
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import HuberRegressor, LinearRegression, Ridge, RidgeClassifier
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skl_sls import SLS4CFFSelector, explain
from skl_sls._data import digest_rows, row_hashes, share_seen

DATA = Path(__file__).parents[1] / "data"


def planted(n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 6)), columns=["a", "b", "c", "d", "noise", "idle"])
    X["copy"], X["near"] = -3 * X["a"], X["b"] + rng.normal(0, 0.4, n_rows)
    return X, 3 * X["a"] + 2 * X["b"] + X["c"] + X["d"] + rng.normal(size=n_rows)


X, y = planted()
CHOSEN = ["a", "b", "c", "noise"]


def fixed(model=None, columns=CHOSEN, data=(X, y), fit=None, **settings):
    """A selector that stays with the given columns."""
    start = {"init": columns, "max_evals": 1, "random_state": 0}
    return SLS4CFFSelector(model or Ridge(), **start | settings).fit(*data, **fit or {})


@pytest.mark.parametrize("accelerate", [True, False])
def test_the_figures_are_differences_of_cross_val_score(accelerate):
    table = explain(fixed(accelerate=accelerate), X, y, max_evals=None).table

    def score(columns):
        return cross_val_score(Ridge(), X[sorted(columns)], y).mean()

    base = score(CHOSEN)
    assert table.index[table["selected"]].tolist() == CHOSEN
    for name, row in table.iterrows():
        change = -row["loss"] if row["selected"] else row["gain"]
        assert change == pytest.approx(score({*CHOSEN} ^ {name}) - base, abs=1e-9)
        if row["substitute"]:
            swapped = {*CHOSEN} ^ {name, row["substitute"]}
            assert row["swap_loss"] == pytest.approx(base - score(swapped), abs=1e-9)
    expected = {"a": "copy", "b": "near", "copy": "a", "near": "b"}
    assert table["substitute"].dropna().to_dict() == expected
    assert abs(table.loc["noise", "loss"]) < 2 * table.loc["noise", "error"]


def test_the_error_is_that_of_the_paired_rows():
    table = explain(fixed(scoring="neg_mean_squared_error"), X, y).table
    full, less = ((cross_val_predict(Ridge(), X[c], y) - y) ** 2 for c in (CHOSEN, CHOSEN[1:]))
    assert table.loc["a", "error"] == pytest.approx((full - less).sem(), rel=0.25)


def test_planted_noise_has_a_loss_within_its_error():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(1000, 41))
    data = table, table[:, 0] + rng.normal(size=1000)
    noise = explain(fixed(columns=list(range(41)), data=data, cv=10), *data).table[1:]
    assert (noise["loss"].abs() > 2 * noise["error"]).sum() <= 2
    assert noise["error"].mean() < 2 * noise["loss"].std()


@pytest.mark.parametrize("scoring", ["roc_auc", "accuracy"])
def test_with_leave_one_out_a_constant_is_as_good_as_chance(scoring):
    data = X[:12], y[:12] > y[:12].median()
    selector = fixed(RidgeClassifier(), ["a"], data, cv=LeaveOneOut(), scoring=scoring)
    result = explain(selector, *data)
    assert result.table.loc["a", "loss"] == pytest.approx(result.score - 0.5)


def test_prices_may_name_a_column_like_an_estimators_attribute():
    table = X.rename(columns={"a": "steps", "b": "get_params"})
    selector = fixed(columns=["c"], data=(table, y), feature_prices=pd.Series(1, table.columns))
    assert "feature_prices=(8 given)" in explain(selector, table, y).to_html()


def test_a_selected_feature_can_stand_in_for_another():
    row = explain(fixed(columns=["a", "copy", "b"]), X, y).table.loc["a"]
    assert (row["substitute"], row["swap_loss"]) == ("copy", row["loss"])


def test_a_costly_model_takes_at_most_twice_a_drop_one_loop(monkeypatch):
    wide = X.join(pd.DataFrame(np.random.default_rng(1).normal(size=(300, 50))).add_prefix("n"))
    selector, fits, fit = fixed(HuberRegressor(), data=(wide, y), cv=3), [], HuberRegressor.fit
    monkeypatch.setattr(HuberRegressor, "fit", lambda *data: fits.append(1) or fit(*data))
    table = explain(selector, wide, y).table
    # The validator's figures add one cross-validation and one fit.
    assert len(fits) <= 2 * 3 * (len(CHOSEN) + 1) + 3 + 1
    assert table.loc[["a", "b"], "substitute"].tolist() == ["copy", "near"]
    assert table.loc["a", "swap_loss"] == pytest.approx(0, abs=1e-4)
    assert table["gain"].count() == 2


def test_ctrl_c_keeps_the_figures_so_far(monkeypatch):
    selector, left, fit = fixed(HuberRegressor(), cv=2), iter(range(6)), HuberRegressor.fit

    def interrupted(*data):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return fit(*data)

    monkeypatch.setattr(HuberRegressor, "fit", interrupted)
    with pytest.warns(UserWarning, match="Interrupted"):
        assert explain(selector, X, y).table["loss"].count() == 2


def test_groups_included_and_excluded_columns_have_rows():
    groups = {"pair": ["c", "d"], "b": ["noise", "idle"]}
    selector = fixed(columns=["b", "c"], include=["a"], exclude=["copy"], feature_groups=groups)
    table = explain(pickle.loads(pickle.dumps(selector)), X, y).table
    assert table.index.tolist() == ["a", "b", "pair", "noise + idle", "copy", "near"]
    scores = [cross_val_score(Ridge(), X[list(c)], y).mean() for c in ("abcd", "bcd", "ab")]
    assert table.loc[["a", "pair"], "loss"].tolist() == pytest.approx(
        scores[0] - np.array(scores[1:])
    )
    assert table.loc["copy"].drop("selected").isna().all()
    assert table.loc["a", "substitute"] is None


def test_weights_and_groups_of_rows_are_used():
    groups, weights = np.arange(300) // 10, np.random.default_rng(0).random(300)
    selector = fixed(fit={"groups": groups, "sample_weight": weights}, columns=["a", "b"])
    loss = explain(selector, X, y, groups, {"sample_weight": weights}).table.loc["b", "loss"]

    def score(table):
        return np.mean([
            Ridge().fit(table[a], y[a], weights[a]).score(table[b], y[b], weights[b])
            for a, b in GroupKFold().split(X, y, groups)
        ])  # fmt: skip

    assert loss == pytest.approx(score(X.to_numpy()[:, :2]) - score(X.to_numpy()[:, :1]))


def test_an_only_feature_is_compared_with_a_constant_and_categories_find_their_copies():
    kind = pd.qcut(X["a"], 5, labels=list("vwxyz"))
    table = pd.DataFrame(
        {"kind": kind.astype(str), "b": X["b"], "code": kind.cat.codes.astype(str)}
    )
    encode = make_column_transformer((OneHotEncoder(), ["kind", "code"]), remainder="passthrough")
    model = make_pipeline(encode, LinearRegression())
    result = explain(fixed(model, ["kind"], (table, y)), table, y)
    constant = cross_val_score(LinearRegression(), np.zeros((300, 1)), y).mean()
    assert result.table.loc["kind", "loss"] == pytest.approx(result.score - constant)
    assert result.table.loc["kind", "substitute"] == "code"


def test_a_subset_that_fails_costs_only_its_own_figure():
    selector = fixed(make_pipeline(PCA(2), Ridge()), ["a", "b"], cv=2)
    with pytest.warns(FitFailedWarning, match="n_components"):
        table = explain(selector, X, y).table
    assert (table["loss"].count(), table.loc["a", "substitute"]) == (0, "copy")


def test_shares_come_from_the_folds_of_the_search():
    selector = SLS4CFFSelector(Ridge(), max_features=2, exclude=["copy"], random_state=0).fit(X, y)
    shares = explain(selector, X, y).table["share"]
    assert (shares["a"], shares["idle"], shares.sum()) == (1, 0, pytest.approx(2))


def test_it_says_which_rows_it_used():
    selector, (new, target) = fixed(), planted(200, seed=1)
    both = pd.concat([X, new]), pd.concat([y, target])
    assert explain(selector, X[::-2].astype("float32"), y[::-2]).rows == "seen"
    assert explain(selector, new, target).rows == "unseen"
    mixed = explain(selector, *both)
    assert (mixed.rows, mixed.share_seen) == ("mixed", pytest.approx(0.6))
    held = explain(selector, *both, cv=[(np.arange(300), np.arange(300, 500))])
    assert held.rows == "unseen"
    assert held.score == pytest.approx(Ridge().fit(X[CHOSEN], y).score(new[CHOSEN], target))
    assert held.table["error"].gt(0).all()


def test_the_digest_estimates_an_overlap_or_admits_that_it_cannot():
    def hashes(table):
        return row_hashes(table, np.ones(table.shape[1], bool))

    rng = np.random.default_rng(0)
    many = hashes(rng.normal(size=(100_000, 2)))
    digest = digest_rows(many[:50_000])
    assert share_seen(digest, many[40_000:80_000]) == pytest.approx(0.25, abs=0.07)
    assert share_seen(digest, many[50_000:]) == 0
    assert np.isnan(share_seen(digest, many[:50]))
    # New rows of a few discrete columns often equal old ones.
    coarse = hashes(rng.integers(0, 2, (4000, 12)))
    assert share_seen(digest_rows(coarse[:2000]), coarse[2000:]) == 0
    assert share_seen(digest_rows(coarse[:2000]), coarse[:1000]) == 1
    numbers = rng.integers(-2, 3, (50, 3))
    frame = pd.DataFrame(numbers)
    for table in (sparse.csc_array(numbers), pl.DataFrame(numbers), frame.astype("category")):
        np.testing.assert_array_equal(hashes(table), hashes(numbers * 1.0))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_the_page_loads_nothing_holds_no_rows_and_keeps_names_as_text(tmp_path):
    name = '<script>"$x^$" \x1b{{ 7 * 7 }}'
    table, folds = X.rename(columns={"a": name}), list(KFold(3).split(X))
    settings = {"feature_prices": np.arange(8), "cv": folds, "exclude": ["copy"], "random_state": 0}
    selector = SLS4CFFSelector(Ridge(), scoring="neg_mean_absolute_error", **settings).fit(table, y)
    result = pickle.loads(pickle.dumps(explain(selector, table, y)))
    html = result.to_html(tmp_path / "page.html")
    page = Page(html)
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == html
    assert ("script" in page.tags, page.tags.count("img")) == (False, 2)
    assert all(v.startswith("data:") for k, v in page.attributes if k in ("src", "href"))
    images = [b64decode(v.partition(",")[2]) for k, v in page.attributes if k == "src"]
    assert any("<script>" in "".join(ElementTree.fromstring(one).itertext()) for one in images)
    expected = (name, f"{-selector.unseen_score_:.2f}"[:3], "lower is better", "cv=3 given folds")
    assert [text for text in expected if text not in page.text] == []
    assert "nan" not in page.text.lower().split()
    assert dict(Page(result._repr_html_()).attributes)["srcdoc"] == html
    with pytest.raises(ValueError, match="cv of its own"):
        explain(selector, table[::-1], y[::-1])


def test_ten_thousand_columns_make_a_short_page():
    table = np.random.default_rng(0).normal(size=(40, 10_000))
    selector = fixed(columns=list(range(300)), data=(table, table[:, 0]), cv=2)
    assert len(Page(explain(selector, table, table[:, 0], max_evals=30).to_html()).text) < 10_000


def test_a_selector_of_version_1_is_explained_as_far_as_it_can_be():
    with warnings.catch_warnings(action="ignore"):
        selector = pickle.loads((DATA / "selector-v1.pickle").read_bytes())
        result = explain(selector, *load_digits(return_X_y=True, as_frame=True), max_evals=2)
    assert result.score == pytest.approx(selector.best_score_, abs=0.01)
    assert (result.rows, result.table["share"].count()) == ("unknown", 0)
    assert "no estimate for new data" in result.to_html()


def test_bad_input_is_named():
    selector = fixed()
    with pytest.raises(NotFittedError):
        explain(clone(selector), X, y)
    with pytest.raises(ValueError, match="same order"):
        explain(selector, X.iloc[:, ::-1], y)
    with pytest.raises(ValueError, match="max_evals"):
        explain(selector, X, y, max_evals=-1)
    with pytest.raises(ValueError, match="column 'b'"):
        explain(selector, X.assign(b=X["b"].where(X["b"] > -1)), y)


def test_groups_and_weights_that_the_fit_had_are_not_forgotten_in_silence():
    groups, weights = np.arange(len(y)) // 10, np.ones(len(y))
    selector = SLS4CFFSelector(Ridge(), max_evals=1).fit(X, y, groups, sample_weight=weights)
    with pytest.raises(ValueError, match="fitted with groups"):
        explain(selector, X, y)
    with pytest.warns(UserWarning, match="fitted with sample_weight"):
        explain(selector, X, y, groups=groups, max_evals=0)


@pytest.mark.parametrize(
    ("n_old", "n_new"), [(400, 400), (400, 20), (5000, 100), (200_000, 50_000)]
)
def test_a_chance_duplicate_is_no_overlap_but_a_share_of_the_rows_is(n_old, n_new):
    table = np.random.default_rng(0).normal(size=(n_old + n_new, 2))
    old, new = np.split(row_hashes(table, np.ones(2, dtype=bool)), [n_old])
    new[0] = old.min()  # The digest is sure to hold this one.
    assert share_seen(digest_rows(old), new) == 0
    new[: n_new // 2] = old[: n_new // 2]
    assert share_seen(digest_rows(old), new) == pytest.approx(0.5, abs=0.25)
