"""Additive models: a sum of smooth effects of single columns and of pairs."""
