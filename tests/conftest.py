import pytest

from skl_sls.markov import CosineTrap, Hurdle, OneMax


@pytest.fixture(scope="session")
def reference_landscape():
    """Return a function from a case in ``data/hitting_times.json`` to its landscape."""

    def build(case):
        n, weight = case["n"], case["optimum_weight"]
        if case["problem"] == "onemax":
            return OneMax(n, weight)
        if case["problem"] == "hurdle":
            return Hurdle(n, case["width"], weight)
        return CosineTrap(n, case["z"], weight)

    return build


@pytest.fixture
def no_recheck(monkeypatch):
    """Leaves out the few fits that check a journal's scores, so that a test can count the rest."""
    monkeypatch.setattr("skl_sls._checkpoint._journal.changed_score", lambda *_: None)
