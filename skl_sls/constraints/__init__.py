"""Rules that the selected columns must obey, for the selector's ``constraints``.

A rule may also be any function that takes the list of selected names and returns True or False.
"""

from ._correlations import (
    Columns as Columns,
    Correlations as Correlations,
    inflation as inflation,
    target_numbers as target_numbers,
)
from ._public import AtMost, CoefficientSigns, MaxCorrelation, MaxVIF, Requires
from ._rulebook import (
    Rulebook as Rulebook,
    _as_list,
    rule_name as rule_name,
)
from ._signs import effects as effects, fitted_to as fitted_to, linear_part as linear_part

constraint_list = _as_list

__all__ = ["AtMost", "CoefficientSigns", "MaxCorrelation", "MaxVIF", "Requires"]
