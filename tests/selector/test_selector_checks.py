import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import estimator_checks

from skl_sls import SelectedModel, SLS4CFFSelector

pytestmark = pytest.mark.filterwarnings("ignore")


def quick(estimator, **options):
    return SLS4CFFSelector(estimator, cv=2, max_evals=3, **options)


SELECTORS = [quick(GaussianNB()), quick(DecisionTreeClassifier())]


@estimator_checks.parametrize_with_checks(
    # The checks seed only an estimator's own random_state, not those of its parts.
    [*SELECTORS, SelectedModel(quick(DecisionTreeRegressor(random_state=0), random_state=0))]
)
def test_scikit_learn_accepts_the_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("selector", SELECTORS, ids=["bayes", "tree"])
@pytest.mark.parametrize(
    "name",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
        "check_global_set_output_transform_polars",
    ],
)
def test_the_checks_that_check_estimator_leaves_out(name, selector):
    getattr(estimator_checks, name)(type(selector).__name__, selector)
