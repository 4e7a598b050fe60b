"""Stochastic local search over bit strings."""
