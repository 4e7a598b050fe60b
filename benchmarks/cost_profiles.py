"""Section 7.2 of the paper: training time against subset size, nine times over.

    python benchmarks/cost_profiles.py [DATA_FOLDER] [--max-rows N] [--json FOLDER] ...

Profiles a decision tree, naive Bayes and an SVM on gas-drift, Bioresponse and CIFAR-10, from OpenML
or from the ``.npz`` files in DATA_FOLDER, and writes the report. Other options are those of
``python -m skl_sls.cost``. ``--json benchmarks/profiles`` replaces the stored profiles.
"""

import sys
from functools import partial
from pathlib import Path

import pandas as pd
from data import load

from skl_sls.cost._command import load_source, main
from skl_sls.datasets._openml import sample_rows

FILES = {"gas-drift": "gas_drift", "Bioresponse": "bioresponse", "CIFAR_10": "cifar10_10k"}
OUTPUT = Path(__file__).parent / "output" / "cost_profiles"


def load_local(folder, name, max_rows):
    X, y = load(FILES[name], folder)
    rows = sample_rows(len(y), max_rows, 0)
    return name, X[rows], pd.Categorical(y[rows])


if __name__ == "__main__":
    options = sys.argv[1:]
    local = options and not options[0].startswith("-")
    loader = partial(load_local, options.pop(0)) if local else load_source
    defaults = ["--cpu-time", "--json", str(OUTPUT), "--output", str(OUTPUT / "report.html")]
    sys.exit(main([*FILES, *defaults, *options], loader))
