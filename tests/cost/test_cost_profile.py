import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

from skl_sls.cost import CostProfile
from skl_sls.markov import recommend

SAMPLE = Path(__file__).parents[1] / "data" / "cost_profile_v1.json"
STORED = Path(__file__).parents[2] / "benchmarks" / "profiles"


def line(w, masks):
    return 0.002 * w + 0.05


def test_both_fits_and_their_r2_agree_with_scikit_learn(make_profile):
    profile = make_profile(line, noise=0.3)
    w, t = profile.timings[["n_features"]], profile.timings["seconds"]
    free, origin = LinearRegression().fit(w, t), LinearRegression(fit_intercept=False).fit(w, t)
    assert (profile.model.alpha, profile.model.beta) == pytest.approx(
        (free.coef_[0], free.intercept_)
    )
    assert profile.r2 == pytest.approx(free.score(w, t))
    assert profile.origin_model.alpha == pytest.approx(origin.coef_[0])
    assert profile.origin_r2 == pytest.approx(origin.score(w, t))
    # With their mirror images the timings have mean zero, so that centring changes nothing.
    fitted = origin.predict(w)
    mirrored = r2_score(np.r_[t, -t], np.r_[fitted, -fitted])
    assert profile.origin_r2_uncentred == pytest.approx(mirrored)


def test_the_intervals_are_as_wide_as_the_estimates_vary(make_profile):
    profiles = [make_profile(line, noise=0.4, seed=seed) for seed in range(300)]
    spread = np.std([(p.model.alpha, p.model.beta) for p in profiles], axis=0)
    intervals = np.array([(p.alpha_interval, p.beta_interval) for p in profiles[:5]])
    np.testing.assert_allclose(np.diff(intervals).mean(axis=0).ravel(), 3.92 * spread, rtol=0.15)
    np.testing.assert_allclose(intervals.mean(axis=(0, 2)), [0.002, 0.05], rtol=0.1)


def test_few_timings_give_no_interval_and_no_verdict(make_profile):
    profile = make_profile(line, n_sizes=3)
    assert profile.alpha_interval == profile.beta_interval == (0, np.inf)
    assert (profile.quality, profile.better_model) == ("unknown", None)


@pytest.mark.parametrize(("noise", "quality"), [(0, "good"), (0.1, "good"), (0.5, "fair")])
def test_noise_around_a_line_suggests_no_other_model(make_profile, noise, quality):
    profiles = [make_profile(line, noise=noise, seed=seed) for seed in range(5)]
    assert {(p.quality, p.better_model) for p in profiles} == {(quality, None)}


def test_one_disturbed_timing_suggests_no_curve(make_profile):
    profile = make_profile(lambda w, masks: line(w, masks) + (w == 1), noise=0.1)
    assert profile.better_model is None


@pytest.mark.parametrize(
    ("cost", "formula"),
    [
        (lambda w, masks: 1e-15 * w**4, "1e-15 w^4."),
        (lambda w, masks: 3 * w**2 + 5, "3 w^2 + 5."),
        (lambda w, masks: 2 * w**0.25, "2 w^0.25."),
        (lambda w, masks: 300 * w**-0.5 + w, "300 w^-0.5 + 1 w."),
        (lambda w, masks: w + 90 - 70 * masks[:, 17], "1 w + 90 - 70 [has column 17]."),
    ],
)
def test_a_poor_line_is_called_so_and_the_true_model_named(make_profile, cost, formula):
    profile = make_profile(cost)
    assert profile.verdict.startswith("A straight line is a poor model")
    assert profile.verdict.endswith(f"seconds = {formula}")
    assert 0 <= recommend(profile.better_model, 128).noise_prob <= 1


def test_a_model_with_column_terms_gives_the_mean_cost_of_a_size(make_profile):
    profile = make_profile(lambda w, masks: w + 10 + 80 * masks[:, 3])
    np.testing.assert_allclose(profile.better_model([0, 64, 128]), [10, 114, 218])


def test_a_time_that_ignores_the_size_is_called_constant(make_profile):
    assert "constant: seconds = 2," in make_profile(lambda w, masks: 0 * w + 2).verdict


def test_the_line_is_called_poor_for_the_svm_on_gas_drift():
    profile = CostProfile.from_json(STORED / "gas-drift_SVC.json")
    assert profile.quality == "poor"
    assert r2_score(profile.seconds, profile.better_model.predict(profile.subsets)) > profile.r2


@pytest.mark.parametrize("n_features", [1, 8, 13])
def test_json_round_trips_exactly_as_a_file_and_as_text(make_profile, tmp_path, n_features):
    profile = make_profile(line, noise=0.3, n_features=n_features, name='Größe "x"')
    text = profile.to_json(tmp_path / "p.json")
    for source in (text, tmp_path / "p.json", str(tmp_path / "p.json")):
        loaded = CostProfile.from_json(source)
        np.testing.assert_array_equal(loaded.subsets, profile.subsets)
        assert (loaded.model, loaded.name, loaded.to_json()) == (profile.model, profile.name, text)


def test_version_1_stays_readable():
    profile = CostProfile.from_json(SAMPLE)
    assert [np.flatnonzero(mask).tolist() for mask in profile.subsets] == [[0, 9], [3], [1, 2, 8]]
    assert (profile.model.alpha, profile.model.beta) == (0.25, 0.5)


def test_pandas_reads_the_file():
    table = pd.read_json(SAMPLE)
    assert table["seconds"].tolist() == [1.0, 0.75, 1.25]
    assert table["name"].tolist() == ["sample"] * 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2, and this release reads 1"),
        ({"format": "other"}, "its format is not"),
        ({"seconds": [1.0]}, "do not agree"),
        ({"n_features": [2, 1, 4]}, "do not agree"),
        ({"seconds": [1.0, -1.0, None]}, "finite and not negative"),
        ({"subset": 5}, "not a readable cost profile"),
    ],
)
def test_a_file_that_is_no_profile_is_refused(tmp_path, change, message):
    path = tmp_path / "bad.json"
    path.write_text(json.dumps(json.loads(SAMPLE.read_text()) | change))
    with pytest.raises(ValueError, match=f"bad.json .*{message}"):
        CostProfile.from_json(path)


def test_deep_nesting_is_refused():
    with pytest.raises(ValueError, match="nested too deeply"):
        CostProfile.from_json('{"a":' + "[" * 200_000)


def test_a_cut_file_is_refused():
    with pytest.raises(ValueError, match="not a readable cost profile"):
        CostProfile.from_json(SAMPLE.read_text()[:100])
