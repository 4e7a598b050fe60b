"""The journal that lets a fit resume, and the fingerprint that ties it to one problem.

A fit makes the same calls with and without a checkpoint, since a plain `Journal` keeps nothing::

    with open_journal(selector, problem) as journal:  # See _selector/fit/_resume.py.
        problem, seed = as_first_run(journal, selector.estimator, problem, seed)
        with open_evaluator(problem, ...) as evaluator:
            evaluator = journal.recording("search", evaluator)
            ...
        with open_evaluator(other, ...) as evaluator:
            evaluator = journal.recording("inner folds", evaluator, other.folds)
            ...
        slope = journal.remember("cost", measure)  # For whatever a clock decides.

`Journal.recording` returns an evaluator of the same protocol, which writes down what ``__call__``
and ``score_each`` yield, and gives what earlier runs wrote without asking again. A replayed
`FoldResult` has its ``failure`` but no ``error``.

Scores are kept apart by the tag, the evaluator's name and the folds, which are the problem's own
unless others are given. Anything else that changes the scores, and that may differ from run to
run, belongs in the tag. Journals of version 1 have the main problem's scores under ``"search"``.

At its first use, a recording that has earlier scores computes a few of them again, and raises
``ValueError`` if they differ.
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
