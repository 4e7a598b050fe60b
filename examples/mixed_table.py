"""Select columns of a table with text, missing values and an identifier, in a Pipeline."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skl_sls import SelectedModel, SLS4CFFSelector

# Made-up flats. The rent depends on the district, the area and the age, and on nothing else.
rng = np.random.default_rng(0)
n_flats = 300
flats = pd.DataFrame(
    {
        "listing": [f"L{number}" for number in range(n_flats)],
        "district": rng.choice(["centre", "harbour", "suburb"], n_flats),
        "agent": rng.choice(list("ABCDEFGH"), n_flats),
        "area": rng.uniform(30, 120, n_flats),
        "age": rng.uniform(0, 80, n_flats),
        "photos": rng.integers(1, 20, n_flats),
    }
)
premium = flats["district"].map({"centre": 400, "harbour": 250, "suburb": 0})
rent = premium + 9 * flats["area"] - 4 * flats["age"] + rng.normal(0, 60, n_flats)
flats.loc[rng.random(n_flats) < 0.1, "age"] = np.nan

# An ordinary Pipeline, written for all the columns. It drops "listing", so the search does too.
prepare = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), ["district", "agent"]),
    (make_pipeline(SimpleImputer(), StandardScaler()), ["area", "age", "photos"]),
)
pipeline = make_pipeline(prepare, Ridge())

train, test, train_rent, test_rent = train_test_split(flats, rent, random_state=0)
model = SelectedModel(SLS4CFFSelector(pipeline, cv=3, random_state=0)).fit(train, train_rent)

selector, all_score = model.selector_, pipeline.fit(train, train_rent).score(test, test_rent)
print("Selected:", ", ".join(selector.get_feature_names_out()))
print("R^2               expected  held out")
print(f"Selected columns  {selector.unseen_score_:8.3f}  {model.score(test, test_rent):8.3f}")
print(f"All columns       {selector.all_features_score_:8.3f}  {all_score:8.3f}")
