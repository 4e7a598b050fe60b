"""The journal that lets a fit resume, and the fingerprint that ties it to one problem.

A fit makes the same calls with and without a checkpoint, since a plain `Journal` keeps nothing::

    with open_journal(selector, problem) as journal:  # See _selector/fit/_resume.py.
        problem, seed = as_first_run(journal, selector.estimator, problem, seed)
        journal.attach("search", cache)  # A CachedEvaluator.
        slope = journal.remember("cost", measure)  # For whatever a clock decides.

A replayed `FoldResult` has its ``failure`` but no ``error``. Whatever changes the scores, and may
differ from run to run, belongs in the purpose that `Journal.attach` is given.
"""

from ._fingerprint import changed_parameters, describe, describe_data, folds_digest
from ._journal import FileJournal, Journal

__all__ = [
    "FileJournal",
    "Journal",
    "changed_parameters",
    "describe",
    "describe_data",
    "folds_digest",
]
