"""Rules that the selected columns must obey, for the selector's ``constraints``.

A rule may also be any function that takes the list of selected names and returns True or False.
"""

from ._correlations import (
    Columns as Columns,
    Correlations as Correlations,
    inflation as inflation,
)
from ._public import AtMost, CoefficientSigns, MaxCorrelation, MaxVIF, Requires
from ._rulebook import (
    Rulebook as Rulebook,
    constraint_list as constraint_list,
    rule_name as rule_name,
)
from ._signs import fitted_to as fitted_to, linear_part as linear_part

__all__ = ["AtMost", "CoefficientSigns", "MaxCorrelation", "MaxVIF", "Requires"]
