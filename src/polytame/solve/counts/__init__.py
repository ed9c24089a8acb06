"""Curves for counts: binomial and Poisson regression."""
