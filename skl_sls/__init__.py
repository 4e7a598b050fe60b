"""Wrapper feature selection by cost-aware stochastic local search."""
