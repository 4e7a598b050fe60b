"""The table of accelerated families. A family's module is imported when it is first used."""

from importlib import import_module
from typing import Any, NamedTuple

from .._family import Family
from ..columnwise import last_model


class Entry(NamedTuple):
    """Where a family is defined."""

    module: str
    name: str
    #: Whether a subset still takes a solver's run, so that the default search must be sparing.
    costly: bool = False

    def load(self) -> type[Family]:
        """Import the family."""
        family: type[Family] = getattr(import_module(self.module, __package__), self.name)
        return family


#: By public name, so that looking an estimator up imports no other.
FAMILIES = {
    "sklearn.naive_bayes.GaussianNB": Entry(".bayes", "GaussianNBFamily"),
    "sklearn.naive_bayes.BernoulliNB": Entry(".bayes", "BernoulliNBFamily"),
    "sklearn.naive_bayes.MultinomialNB": Entry(".bayes", "MultinomialNBFamily"),
    "sklearn.linear_model.LinearRegression": Entry(".least_squares", "RidgeFamily"),
    "sklearn.linear_model.Ridge": Entry(".least_squares", "RidgeFamily"),
    "sklearn.linear_model.RidgeClassifier": Entry(".least_squares", "RidgeFamily"),
    "sklearn.linear_model.Lasso": Entry(".least_squares", "ElasticNetFamily"),
    "sklearn.linear_model.ElasticNet": Entry(".least_squares", "ElasticNetFamily"),
    "sklearn.linear_model.LogisticRegression": Entry(".logistic", "LogisticFamily", costly=True),
    "sklearn.discriminant_analysis.LinearDiscriminantAnalysis": Entry(
        ".least_squares", "LDAFamily"
    ),
    "sklearn.neighbors.KNeighborsClassifier": Entry(".neighbors", "NeighborsFamily"),
    "sklearn.neighbors.KNeighborsRegressor": Entry(".neighbors", "NeighborsFamily"),
    "sklearn.svm.SVC": Entry(".svm", "SVMFamily", costly=True),
    "sklearn.svm.SVR": Entry(".svm", "SVMFamily", costly=True),
}


def find_family(estimator: Any) -> Entry | None:
    """Return the entry for the exact class of ``estimator``, or of the model behind its steps."""
    kind = type(last_model(estimator))
    for path, entry in FAMILIES.items():
        module, _, name = path.rpartition(".")
        if name == kind.__name__ and getattr(import_module(module), name) is kind:
            return entry
    return None
