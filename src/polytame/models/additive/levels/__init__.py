"""Columns of many levels, as random effects that are absorbed out of the normal equations."""
