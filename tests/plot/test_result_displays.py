import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import GaussianNB

from skl_sls import SLS4CFFSelector, assess
from skl_sls.cost import ExponentialCost, LinearCost
from skl_sls.markov import CosineTrap, FullChain, OneMax, recommend
from skl_sls.plot import (
    EvidenceDisplay,
    ExpectedCostDisplay,
    FrequencyDisplay,
    FrontDisplay,
    PriceFrontDisplay,
    ProgressDisplay,
)

X, y = load_wine(return_X_y=True, as_frame=True)
NOT_MATH = r"$\price_ in $"


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


@pytest.fixture(scope="module")
def selector():
    groups = [["ash", "hue"]]
    search = SLS4CFFSelector(GaussianNB(), include=["ash"], feature_groups=groups, max_evals=80)
    return search.set_params(random_state=0).fit(X, y)


@pytest.fixture(scope="module")
def wide():
    names = [f"{NOT_MATH} {'long ' * 30}{i}" for i in range(3072)]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(len(y), 3072)), columns=names)
    search = SLS4CFFSelector(GaussianNB(), init="uniform", max_evals=1, cv=3, random_state=0)
    return assess(search, table, y)


def render(display):
    display.figure_.savefig(io.BytesIO(), format="png", dpi=40)


def overlap(labels):
    boxes = [label.get_window_extent() for label in labels if label.get_text()]
    return any(a.overlaps(b) for i, a in enumerate(boxes) for b in boxes[:i])


@pytest.mark.parametrize("x", ["evaluations", "time"])
def test_progress_is_the_running_best(selector, ax, x):
    history = selector.history_
    spent = history["seconds"].cumsum() if x == "time" else history.index + 1
    at, best = ProgressDisplay.from_estimator(selector, ax=ax, x=x).line_.get_data()
    assert best[at.searchsorted(spent, "right") - 1].tolist() == history["score"].cummax().tolist()


def test_the_front_shows_any_metric_and_the_training_score():
    search = SLS4CFFSelector(GaussianNB(), scoring=["accuracy", "neg_log_loss"], cv=2)
    curve = search.set_params(return_train_score=True, random_state=0).fit(X.iloc[:, :4], y).curve_

    def show(metric):
        return FrontDisplay.from_estimator(search, metric=metric, ax=Figure().subplots())

    for metric, column in ((None, "score"), ("accuracy", "score"), ("neg_log_loss",) * 2):
        assert show(metric).curve_.lines[0].get_ydata().tolist() == curve[column].tolist()
    loss, train = show("neg_log_loss"), show("train_score")
    assert (loss.ax_.get_ylabel(), loss.train_, loss.line_) == ("Negative log loss", None, None)
    assert loss.baseline_.get_ydata()[0] == curve["neg_log_loss"].iloc[-1]
    selected = curve.set_index("n_features").loc[search.support_.sum()]
    assert loss.marker_.get_ydata()[0] == selected["neg_log_loss"]
    assert (train.curve_, train.ax_.get_ylabel()) == (None, "Accuracy")
    for display in (show(None), train):
        assert display.train_.get_ydata().tolist() == curve["train_score"].tolist()
    with pytest.raises(ValueError, match=r"one of \['accuracy', 'neg_log_loss', 'train_score'\]"):
        show("recall")


def test_a_million_evaluations_draw_few_points_and_an_outlier_flattens_nothing(ax):
    scores = np.random.default_rng(0).random(10**6)
    scores[[0, 5, 9]] = np.nan, -1e9, -np.inf
    history = pd.DataFrame({"score": scores, "seconds": 1e-6})
    display = ProgressDisplay.from_history(history, ax=ax, label=NOT_MATH)
    render(display)
    assert len(display.scatter_.get_offsets()) + len(display.line_.get_xdata()) < 2100
    assert display.line_.get_xydata()[-1].tolist() == [10**6, np.nanmax(scores)]
    assert -0.1 < ax.get_ylim()[0] < 1 < ax.get_ylim()[1]
    assert not overlap(ax.get_xticklabels())


def test_two_searches_share_one_axes(ax):
    for label, offset in (("high", 10), ("low", 0)):
        history = pd.DataFrame({"score": offset + np.arange(5.0), "seconds": 1.0})
        ProgressDisplay.from_history(history, ax=ax, label=label)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["high", "low"]
    assert ax.get_ylim()[0] < 0 < 14 < ax.get_ylim()[1]


def test_the_front_is_drawn_with_the_selected_subset(selector, ax):
    display = FrontDisplay.from_estimator(selector, ax=ax)
    front = selector.front_
    assert display.line_.get_xydata().tolist() == front[["n_features", "score"]].to_numpy().tolist()
    curve, (dots, _, (bars,)) = selector.curve_, display.curve_
    assert dots.get_xydata().tolist() == curve[["n_features", "score"]].to_numpy().tolist()
    assert [np.ptp(bar[:, 1]) / 2 for bar in bars.get_segments()] == pytest.approx(curve["error"])
    assert dots.get_linestyle() == display.line_.get_linestyle() == "None"
    assert display.baseline_.get_ydata()[0] == selector.all_features_score_
    assert ax.get_ylabel() == "Accuracy"
    size = selector.support_.sum() - 1  # Two of the columns are one group.
    assert display.marker_.get_xydata().tolist() == [[size, selector.unseen_score_]]


def test_without_a_curve_the_front_shows_its_spread(ax):
    search = SLS4CFFSelector(GaussianNB(), init="uniform", scoring="neg_log_loss", max_evals=30)
    display, front = FrontDisplay.from_estimator(search.fit(X, y), ax=ax), search.front_
    lows = [bar[0, 1] for bar in display.band_.get_segments()]
    assert lows == pytest.approx(front["score"] - front["spread"])
    assert display.marker_.get_ydata()[0] == search.best_score_
    assert ax.get_ylabel() == "Negative log loss"


def test_the_first_scores_do_not_squash_the_progress(ax):
    scores = np.append([0.1, 0.3, 0.5, 0.7], np.linspace(0.9, 0.91, 16))
    ProgressDisplay.from_history(pd.DataFrame({"score": scores, "seconds": 1.0}), ax=ax)
    assert 0.89 < ax.get_ylim()[0] < 0.9 < 0.91 < ax.get_ylim()[1]


def test_each_step_of_the_price_front_is_named(ax):
    features = [(NOT_MATH,), (NOT_MATH, "b"), ("b", "c"), tuple("bcdefg")]
    front = pd.DataFrame(
        {"price": [1, 2, 4, 9], "score": [0.5, 0.6, 0.7, 0.8], "features": features}
    )
    display = PriceFrontDisplay(front, (4, np.nan)).plot(ax)
    render(display)
    assert display.steps_ == [f"+ {NOT_MATH}", "+ b", f"+ c, drops {NOT_MATH}", "+ d, e and 2 more"]
    assert display.line_.get_xydata().tolist() == front[["price", "score"]].to_numpy().tolist()


def test_the_evidence_is_drawn_largest_first(selector, ax):
    display = EvidenceDisplay.from_estimator(selector, X, y, ax=ax, top=3)
    render(display)
    losses = display.explanation.table["loss"].nlargest(3)
    assert [bar.get_width() for bar in display.bars_] == losses.tolist()
    assert [label.get_text() for label in ax.get_yticklabels()] == losses.index.tolist()


def test_a_wide_front_leaves_room_for_the_small_sizes(ax):
    sizes = np.arange(1, 3073)
    render(FrontDisplay(pd.DataFrame({"n_features": sizes, "score": 1, "spread": 0.1})).plot(ax))
    one, ten, last = ax.transData.transform([(1, 1), (10, 1), (3072, 1)])[:, 0]
    assert ten - one > (last - one) / 4


def test_the_most_frequent_features_stay_legible(wide, ax):
    display = FrequencyDisplay.from_assessment(wide, ax=ax)
    render(display)
    expected = wide.frequency.nlargest(20)
    assert [bar.get_width() for bar in display.bars_] == expected.tolist()
    labels = ax.get_yticklabels()
    assert [label.get_text().split()[-1] for label in labels] == [
        name.split()[-1] for name in expected.index
    ]
    assert labels[0].get_text().startswith(NOT_MATH)
    assert not overlap(labels)
    assert ax.get_position().width > 0.5


def test_features_that_were_never_chosen_are_left_out():
    search = SLS4CFFSelector(GaussianNB(), include=["hue"], max_features=1)
    display = FrequencyDisplay.from_estimator(search, X, y, cv=2)
    plt.close(display.figure_)
    assert [label.get_text() for label in display.ax_.get_yticklabels()] == ["hue"]


@pytest.mark.parametrize("search", [{}, {"neighborhood": 16, "init": "auto"}, {"init": 0.05}])
@pytest.mark.parametrize("n_features", [12, 3072])
def test_the_recommendation_is_marked_on_the_lowest_cell(ax, n_features, search):
    display = ExpectedCostDisplay.from_cost(LinearCost(1, 1), n_features, ax=ax, **search)
    advice = recommend(LinearCost(1, 1), n_features, **search)
    assert display.marker_.get_xydata().tolist() == [[advice.restart_prob, advice.noise_prob]]
    row = display.noise_probs.searchsorted(advice.noise_prob)
    column = np.abs(display.restart_probs - advice.restart_prob).argmin()
    regret = 10**display.log10_cost
    assert 1 <= regret.min() == regret[row, column] < regret.mean()
    assert regret[row, column] == pytest.approx(advice.worst_regret)


def test_a_landscapes_costs_are_those_of_the_full_chain(ax):
    trap, cost = CosineTrap(6, 2, 2), LinearCost(1, 1)
    display = ExpectedCostDisplay.from_landscape(trap, cost, ax=ax)
    setting = {"noise_prob": display.noise_probs[4], "restart_prob": display.restart_probs[7]}
    chain = FullChain(trap, cost, greedy=display.recommendation.greedy, **setting)
    assert 10 ** display.mesh_.get_array()[4, 7] == pytest.approx(chain.hitting_time())


def test_costs_past_the_largest_float_are_labelled(ax):
    display = ExpectedCostDisplay.from_landscape(OneMax(2000, 700), ExponentialCost(), ax=ax)
    render(display)
    labels = [label.get_text() for label in display.colorbar_.ax.get_yticklabels()]
    logs = [np.log10(float(m)) + int(e) for m, e in (label.split("e") for label in labels)]
    assert logs == pytest.approx(display.colorbar_.get_ticks().tolist())
    assert min(logs) > 308


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: FrontDisplay.from_estimator(GaussianNB()), TypeError, "fitted SLS4CFFSelector"),
        (
            lambda: ProgressDisplay.from_estimator(SLS4CFFSelector(GaussianNB())),
            NotFittedError,
            "fit",
        ),
        (lambda: ProgressDisplay.from_history(X), TypeError, "history must be"),
        (lambda: ProgressDisplay.from_history(X, x="steps"), ValueError, "got 'steps'"),
        (lambda: FrequencyDisplay.from_assessment(X), TypeError, "must come from assess"),
        (lambda: FrequencyDisplay.from_estimator(None, X, y, top=0), ValueError, "top"),
        (lambda: EvidenceDisplay.from_explanation(X), TypeError, "must come from explain"),
        (lambda: ExpectedCostDisplay.from_cost(LinearCost(), 0), ValueError, "n_features"),
    ],
)
def test_bad_input_is_named_before_a_figure_opens(call, error, message):
    before = plt.get_fignums()
    with pytest.raises(error, match=message):
        call()
    assert plt.get_fignums() == before
