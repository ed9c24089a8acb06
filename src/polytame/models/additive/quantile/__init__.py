"""Additive models of a conditional quantile."""
