"""The command that profiles estimators on named data sets and writes the report."""

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd
from sklearn import datasets
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from .._data import as_numeric
from .._page import require_plot_extra
from ..datasets import PAPER_IDS, load_openml, resolve_id, sample_rows
from ._profile import CostProfile
from ._profiler import profile_cost
from ._report import cost_report

BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "wine")
#: The paper's three, each as a classifier and as a regressor.
ESTIMATORS = {
    "tree": (DecisionTreeClassifier, DecisionTreeRegressor),
    "bayes": (GaussianNB, None),
    "svm": (SVC, SVR),
}
#: From a source and a row cap to a name, the features and the target; a numeric one is regressed.
Loader = Callable[[str, int], tuple[str, Any, Any]]


def load_source(source: str, max_rows: int) -> tuple[str, Any, Any]:
    """Load a data set that ships with scikit-learn, or one from OpenML."""
    if source in BUNDLED:
        X, y = getattr(datasets, f"load_{source}")(return_X_y=True)
        rows = sample_rows(len(y), max_rows, 0)
        return source, X[rows], y[rows] if y.dtype.kind == "f" else pd.Categorical(y[rows])
    X, y = load_openml(source, max_rows=max_rows)
    if not isinstance(y, pd.Series):
        raise ValueError("it has no single target; use load_openml and profile_cost from Python")
    labelled = y.notna()
    return X.attrs["name"], X[labelled], y[labelled]


def main(argv: Sequence[str] | None = None, load: Loader = load_source) -> int:
    """Run the command and return its exit status. Whatever was measured is always written."""
    args = _parse(argv)
    profiles: list[CostProfile] = []
    saved: set[str] = set()
    status = 0
    try:
        for result in _results(args, load):
            if isinstance(result, str):
                print(f"error: {result}", file=sys.stderr)
                status = 1
                continue
            profiles.append(result)
            print(result, flush=True)
            if args.json is not None:
                result.to_json(args.json / _file_name(result, saved))
    except KeyboardInterrupt:
        status = 130
    if profiles:
        cost_report(profiles, args.output)
        print(f"Wrote {args.output}")
    return status


def _results(args: argparse.Namespace, load: Loader) -> Iterator[CostProfile | str]:
    """Yield each profile, or what went wrong: one failure must not cost the other profiles."""
    for source in args.data:
        try:
            if source.endswith(".json"):
                yield CostProfile.from_json(source)
                continue
            name, X, y = load(source, args.max_rows)
        except (ValueError, OSError, ImportError) as error:
            yield f"{source}: {error}"
            continue
        regression = y.dtype.kind in "iuf"
        # Codes for categories and medians for missing values let any estimator be timed.
        X, y = as_numeric(X), y if regression else pd.factorize(y)[0]
        for key in args.estimator or ESTIMATORS:
            make = ESTIMATORS[key][regression] if key in ESTIMATORS else resolve_name(key)
            if make is None:
                if args.estimator:
                    yield f"{key} on {name}: it needs classes, and the target is numeric."
                continue
            try:
                profile = profile_cost(
                    make(),
                    X,
                    y,
                    cv=args.cv,
                    n_sizes=args.n_sizes,
                    max_time=args.max_time,
                    timer=time.process_time if args.cpu_time else time.perf_counter,
                    name=name,
                    verbose=sys.stderr.isatty(),
                    random_state=0,
                )
            except Exception as error:
                yield f"{key} on {name}: {error}"
                continue
            yield profile
            if profile.stop_reason == "interrupted":
                raise KeyboardInterrupt


def _file_name(profile: CostProfile, taken: set[str]) -> str:
    """Return a name that is safe whatever the server calls the data, and new in this run."""
    words = re.findall(r"[\w-]+", f"{profile.name[:80]} {profile.estimator.partition('(')[0]}")
    stem = "_".join(words)
    while stem.lower() in taken:
        stem += "_"
    taken.add(stem.lower())
    return f"{stem}.json"


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m skl_sls.cost",
        description="Time estimators against the number of features and write an HTML report.",
    )
    add = parser.add_argument
    add(
        "data",
        nargs="+",
        type=_source,
        help=f"an OpenML id; {', '.join(PAPER_IDS)} (from OpenML); {', '.join(BUNDLED)} "
        "(from scikit-learn); or a saved profile, FILE.json",
    )
    add(
        "-e",
        "--estimator",
        action="append",
        type=_estimator,
        help="tree, bayes, svm, or a class such as sklearn.linear_model.Ridge; "
        "may be repeated (default: the first three)",
    )
    add("-o", "--output", type=Path, default="cost_report.html", help="default: %(default)s")
    add("--json", type=Path, metavar="FOLDER", help="also save each profile there")
    add("--max-rows", type=_at_least(2), default=1000, help="row cap (default: %(default)s)")
    add("--n-sizes", type=_at_least(2), default=100, help="subsets to time (default: %(default)s)")
    add("--max-time", type=_at_least(1), metavar="SECONDS", help="budget for each profile")
    add("--cv", type=_at_least(2), metavar="FOLDS", help="time cross-validation, not training")
    add("--cpu-time", action="store_true", help="read the CPU clock, steadier on a busy machine")
    args = parser.parse_args(argv)
    # Better now than after an hour of timing.
    try:
        require_plot_extra()
        args.output.parent.mkdir(parents=True, exist_ok=True)
        if args.json is not None:
            args.json.mkdir(parents=True, exist_ok=True)
        existed = args.output.exists()
        args.output.open("a").close()
        if not existed:
            args.output.unlink()
    except (ImportError, OSError) as error:
        parser.error(str(error))
    return args


def _source(text: str) -> str:
    if text not in BUNDLED and not text.endswith(".json"):
        try:
            resolve_id(text)
        except ValueError:
            names = ", ".join([*PAPER_IDS, *BUNDLED])
            raise argparse.ArgumentTypeError(
                f"{text!r} is not an OpenML id, a .json file or one of {names}"
            ) from None
    return text


def _estimator(text: str) -> str:
    if text not in ESTIMATORS:
        try:
            resolve_name(text).fit  # noqa: B018
        except (ImportError, AttributeError, ValueError) as error:
            raise argparse.ArgumentTypeError(
                f"{text!r} is not {', '.join(ESTIMATORS)} or an estimator class: {error}"
            ) from None
    return text


def _at_least(low: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < low:
            raise argparse.ArgumentTypeError(f"must be at least {low}, got {text}")
        return int(text)

    return integer
