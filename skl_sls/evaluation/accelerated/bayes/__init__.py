"""Naive Bayes."""

from ._discrete_nb import BernoulliNBFamily, MultinomialNBFamily
from ._gaussian_nb import GaussianNBFamily

__all__ = ["BernoulliNBFamily", "GaussianNBFamily", "MultinomialNBFamily"]
