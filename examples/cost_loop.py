"""Time an estimator, derive the search's settings from its cost, and search with them."""

from sklearn.datasets import load_breast_cancer
from sklearn.tree import DecisionTreeClassifier

from skl_sls import SLS4CFFSelector
from skl_sls.cost import profile_cost
from skl_sls.markov import recommend

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
tree = DecisionTreeClassifier(random_state=0)

# With cv, a timing covers all that the search pays for one subset.
profile = profile_cost(tree, X, y, cv=3, n_sizes=20, random_state=0)
cost = profile.model
print(f"Profiled: {1e3 * cost.alpha:.2f} ms a feature + {1e3 * cost.beta:.2f} ms")

# The advice holds for one way of searching, so both calls get the same.
search = {"neighborhood": 8, "init": "auto"}
advice = recommend(cost, X.shape[1], **search)
print(f"Recommended: {advice.params}")

selector = SLS4CFFSelector(tree, cv=3, max_evals=40, random_state=0, **search, **advice.params)
selector.fit(X, y)
print(f"Selected: {', '.join(selector.get_feature_names_out())}")

# The search has timed its own evaluations, which closes the loop for the next one.
cost = selector.cost_model_
print(f"Seen in the search: {1e3 * cost.alpha:.2f} ms a feature + {1e3 * cost.beta:.2f} ms")
