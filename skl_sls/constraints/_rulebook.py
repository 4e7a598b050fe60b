"""Turn a user's constraints into rules on the search's bits, for all rows or for some."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._data import ColumnFinder, FeatureMap, column_names
from .._types import Floats, Indices
from ..evaluation import Problem
from ..search import ALWAYS, Rule, Space, is_searched_whole
from ._correlations import Columns, Correlations, inflation, target_numbers
from ._public import AtMost, CoefficientSigns, MaxCorrelation, MaxVIF, Requires
from ._signs import check_has_signs, exact_effects, quick_effects

#: Rules on the data take time with the square of the size, or its cube. So they limit a subset to
#: this many features, unless ``min_features`` or ``max_features`` asks for more.
MAX_SIZE = 1000
#: What is above a limit by this share is so through rounding.
_ROUNDING = 1e-12
_ON_DATA = MaxCorrelation | MaxVIF | CoefficientSigns


def rule_name(constraint: Any) -> str:
    """Return how messages refer to a constraint."""
    if isinstance(constraint, _ON_DATA | Requires | AtMost):
        return f"{constraint!r:.200}"
    return f"the function {getattr(constraint, '__name__', type(constraint).__name__)}"


class Rulebook:
    """The constraints of one fit."""

    def __init__(self, constraints: Any, problem: Problem, features: FeatureMap) -> None:
        self._problem, self._features = problem, features
        self._given = constraint_list(constraints)
        self._names = column_names(problem.X) or [f"x{i}" for i in range(problem.X.shape[1])]
        self._finder = ColumnFinder(problem.X.shape[1], self._names)
        #: Each constraint as a rule on all rows.
        self.exact = [self._rule(constraint) for constraint in self._given]

    def narrow(self, space: Space) -> Space:
        """Return the part of a space that obeys the rules on all rows, or raise if none does."""
        if not self._given:
            return space
        if space.max_weight == space.n_bits and any(isinstance(c, _ON_DATA) for c in self._given):
            space = replace(space, max_weight=min(space.n_bits, max(space.min_weight, MAX_SIZE)))
        space = replace(space, rules=tuple(sorted(self.exact, key=lambda rule: rule.costly)))
        if space.example is None:
            raise ValueError(self._conflict(space))
        self._warn_of_groups(space)
        return space

    def on(self, rows: Indices, weights: Floats) -> tuple[Rule, ...]:
        """Return quick rules for a proposal, which look at no other rows than these."""
        rules = []
        for constraint, exact in zip(self._given, self.exact, strict=True):
            if not isinstance(constraint, _ON_DATA):
                rules.append(exact)
            elif (rule := self._rule(constraint, rows, weights))(
                np.zeros(self._features.n_bits, bool)
            ):
                # Included columns may be just within a limit on all rows, and beyond it on these.
                rules.append(rule)
        return tuple(rules)

    @cached_property
    def _columns(self) -> Columns:
        problem, y = self._problem, None
        if any(isinstance(constraint, CoefficientSigns) for constraint in self._given):
            check_has_signs(problem, self._features.allowed)
            y = target_numbers(problem.y, is_classifier(problem.estimator))
        return Columns(problem.X, y)

    def _rule(
        self, constraint: Any, rows: Indices | None = None, weights: Floats | None = None
    ) -> Rule:
        """Return the rule on some rows, or else the exact one on all."""
        test: Callable[[Indices], Any]
        options: dict[str, Any] = {}
        if isinstance(constraint, MaxCorrelation):
            correlations = Correlations(self._columns, rows, constraint.method)
            test = partial(_uncorrelated, correlations, constraint.limit * (1 + _ROUNDING))
        elif isinstance(constraint, MaxVIF):
            correlations = Correlations(self._columns, rows, "filled")
            test = partial(_uninflated, correlations, constraint.limit * (1 + _ROUNDING))
        elif isinstance(constraint, CoefficientSigns):
            wrong = self.wrong_signs(constraint.signs, rows, weights)
            test, options = lambda columns: not wrong(columns).size, {"costly": rows is None}
        elif isinstance(constraint, Requires):
            test, options = self._requires(constraint.needs)
        elif isinstance(constraint, AtMost):
            test = self._at_most(constraint)
        else:
            test, options = partial(_by_function, constraint, self._names), {"lasting": False}
        columns = self._features.columns
        name = rule_name(constraint)
        return Rule(name, lambda bits: test(np.flatnonzero(columns(bits))), **options)

    def wrong_signs(
        self, signs: Any, rows: Indices | None = None, weights: Floats | None = None
    ) -> Callable[[Indices], Indices]:
        """Return a function that finds, among some columns, those with the wrong sign.

        It asks the user's model. On some ``rows``, least squares stands in for that.
        """
        problem, table = self._problem, self._columns
        correlations, n_columns = Correlations(table, rows, "filled"), problem.X.shape[1]
        given = np.full(n_columns, 0 if isinstance(signs, Mapping) else signs or 0)
        for key, sign in signs.items() if isinstance(signs, Mapping) else ():
            for column in self._positions("CoefficientSigns", key).tolist():
                if table.values(column) is None:
                    label = self._finder.label(column)
                    raise ValueError(f"CoefficientSigns has {label}, which does not hold numbers.")
                given[column] = sign
        if rows is None or weights is None:
            effects = exact_effects(problem)
        else:
            effects = quick_effects(problem, table, self._features.allowed, rows, weights)

        @cache
        def wanted(column: int) -> float:
            if signs is not None:
                return float(given[column])
            return float(np.sign(correlations(np.array([column, -1]))[0, 1]))

        def find(columns: Indices) -> Indices:
            expected = np.array([wanted(column) for column in columns.tolist()])
            return columns[effects(columns) * expected < 0] if expected.any() else columns[:0]

        return find

    def _requires(self, needs: Mapping[Any, Any]) -> tuple[Callable[[Indices], bool], Any]:
        pairs = [
            (column, needed)
            for key, value in needs.items()
            for column in self._positions("Requires", key).tolist()
            for needed in self._positions("Requires", value).tolist()
        ]
        by_bit: dict[int, list[int]] = {}
        bit_of, allowed = self._features.bit_of.tolist(), self._features.allowed
        for column, needed in pairs:
            if allowed[column] and bit_of[needed] >= 0:
                owner = bit_of[column] if bit_of[column] >= 0 else ALWAYS
                by_bit.setdefault(owner, []).append(bit_of[needed])

        def test(columns: Indices) -> bool:
            selected = set(columns.tolist())
            return all(needed in selected for column, needed in pairs if column in selected)

        return test, {"needs": by_bit}

    def _at_most(self, rule: AtMost) -> Callable[[Indices], bool]:
        feature_of = np.arange(len(self._names))
        for members in self._features.groups.values():
            feature_of[members] = members.min()
        listed = set(feature_of[self._positions("AtMost", rule.columns)].tolist())
        return lambda columns: len(listed.intersection(feature_of[columns].tolist())) <= rule.count

    def _positions(self, rule: str, value: Any) -> Indices:
        return self._finder.positions(rule, value, self._features.groups)

    def _conflict(self, space: Space) -> str:
        """Name some rules and limits that leave no subset, none of which could be left out."""
        for rule in reversed(space.rules):
            fewer = replace(space, rules=tuple(one for one in space.rules if one is not rule))
            space = fewer if fewer.example is None else space
        n_fixed, names = self._features.n_fixed, [rule.name for rule in space.rules]
        limits: dict[str, dict[str, Any]] = {
            f"max_price={space.max_price:g}": {"max_price": np.inf},
            f"max_features={space.max_weight + n_fixed}": {"max_weight": space.n_bits},
            f"min_features={space.min_weight + n_fixed}": {"min_weight": int(not n_fixed)},
        }
        for name, lifted in limits.items():
            wider = replace(space, **lifted)
            if wider == space or wider.example is None:
                space = wider
            else:
                names.append(name)
        if n_fixed:
            included = np.flatnonzero(self._features.columns(np.zeros(space.n_bits, dtype=bool)))
            names.append(f"`include` ({self._finder.some(included)})")
        text = f"No subset was found that meets {' together with '.join(names)}."
        if is_searched_whole(space):
            return text
        return (
            f"{text} There are too many to try them all. If you know one, `include` a part of it."
        )

    def _warn_of_groups(self, space: Space) -> None:
        """Warn of a group that can never be selected, such as all the dummies of one category."""
        for key, members in self._features.groups.items():
            if (bit := self._features.bit_of[members[0]]) < 0:
                continue
            for constraint, rule in zip(self._given, self.exact, strict=True):
                alone = np.arange(space.n_bits) == bit
                if isinstance(constraint, MaxCorrelation | MaxVIF) and not rule(alone):
                    warnings.warn(
                        f"The group {key!r} breaks {rule.name} with no other feature but those in "
                        "`include`, so it cannot be selected. If it has all the dummies of a "
                        "category, drop one, or encode the category inside the Pipeline.",
                        stacklevel=6,
                    )


def constraint_list(constraints: Any) -> list[Any]:
    """Return the selector's ``constraints`` as a list, or raise if one is no rule."""
    if constraints is None:
        return []
    given = list(constraints) if isinstance(constraints, list | tuple) else [constraints]
    for one in given:
        is_rule = isinstance(one, _ON_DATA | Requires | AtMost) or callable(one)
        if not is_rule or isinstance(one, type):
            raise TypeError(
                "constraints takes a list of rules such as MaxCorrelation(0.7), from "
                f"skl_sls.constraints, or functions of the selected names. It has {one!r:.80}."
            )
    return given


def _uncorrelated(correlations: Correlations, limit: float, columns: Indices) -> bool:
    return bool(np.abs(np.triu(correlations(columns), 1)).max(initial=0) <= limit)


def _uninflated(correlations: Correlations, limit: float, columns: Indices) -> bool:
    return bool(inflation(correlations(columns)).max(initial=1) <= limit)


def _by_function(function: Callable[..., Any], names: list[str], columns: Indices) -> bool:
    if not columns.size:  # No model has no columns, so the function need not expect that.
        return False
    answer = function([names[column] for column in columns.tolist()])
    if not isinstance(answer, bool | np.bool_):
        raise TypeError(
            f"In constraints, {rule_name(function)} must return True or False, but it returned "
            f"{answer!r:.80}."
        )
    return bool(answer)
