"""Rules that the selected columns must obey, for the selector's ``constraints``.

A rule may also be any function that takes the list of selected names and returns True or False.
"""

from ._public import AtMost, CoefficientSigns, MaxCorrelation, MaxVIF, Requires
from ._rulebook import Rulebook as Rulebook, rule_name as rule_name

__all__ = ["AtMost", "CoefficientSigns", "MaxCorrelation", "MaxVIF", "Requires"]
